import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useFocus } from './hooks.js';
import { clockTime, fromNow, statusWords } from './words.js';

export const Badge = ({ of }: { of: keyof typeof statusWords | 'held' }) => (
  <span class={`badge ${of}`}>{of === 'held' ? 'On hold' : statusWords[of]}</span>
);

export const Ago = ({ time }: { time: string }) => (
  <time dateTime={time} title={clockTime(time)}>
    {fromNow(time)}
  </time>
);

export function Title({ children, text }: { text: string; children?: ComponentChildren }) {
  useEffect(() => void (document.title = text), [text]);
  return (
    <div class="title">
      <h1 ref={useFocus()} tabIndex={-1}>
        {text}
      </h1>
      {children}
    </div>
  );
}

/** An error beside its cause, and in view. */
export function Failure({ message }: { message?: string }) {
  const ref = useRef<HTMLParagraphElement>(null);
  useEffect(() => ref.current?.scrollIntoView({ block: 'nearest' }), [message]);
  return message ? (
    <p class="failure" role="alert" ref={ref}>
      {message}
    </p>
  ) : null;
}

/** Says, wherever the page is scrolled to, that what it shows may be out of date. */
export const Stale = ({ message }: { message?: string }) =>
  message ? (
    <p class="stale" role="alert">
      {message.replace(/\.?$/, '.')} What you see may be out of date. Trying again…
    </p>
  ) : null;

export const Loading = () => (
  <p class="quiet" role="status">
    Loading…
  </p>
);

interface ButtonProps {
  isBusy?: boolean;
  isPrimary?: boolean;
  /** Without it, the button submits its form. */
  onClick?(): void;
  describedBy?: string;
  children: ComponentChildren;
}

/** A busy one keeps the focus, which a disabled one would lose. */
export const Button = ({ isBusy, isPrimary, onClick, describedBy, children }: ButtonProps) => (
  <button
    type={onClick ? 'button' : 'submit'}
    class={isPrimary ? 'primary' : undefined}
    aria-busy={isBusy}
    aria-disabled={isBusy}
    aria-describedby={describedBy}
    // The second click of a double one would land on whatever the first has put there.
    onClick={(event) => (event.detail > 1 || isBusy ? event.preventDefault() : onClick?.())}
  >
    {children}
  </button>
);
