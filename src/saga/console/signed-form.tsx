import type { ComponentChildren } from 'preact';
import { useId, useState } from 'preact/hooks';
import { useAction, useFocus } from './hooks.js';
import { useSession } from './session.js';
import { Button, Failure } from './ui.js';

export interface Signed {
  by?: string;
  note?: string;
}

interface FormProps {
  /** What will follow. */
  says: ComponentChildren;
  submit: string;
  /** The label of a note that is required. Without it, a note is optional. */
  noteLabel?: string;
  onSubmit(signed: Signed, fields: Record<string, string>): Promise<unknown>;
  onClose?(): void;
  children?: ComponentChildren;
}

/** Says what will follow, and takes the name and the note that go into the log. */
export function SignedForm({ says, submit, noteLabel, onSubmit, onClose, children }: FormProps) {
  const { info } = useSession();
  const { run, isBusy, error, clear } = useAction();
  const focus = useFocus<HTMLDivElement>();

  function send(event: SubmitEvent) {
    event.preventDefault();
    const data = new FormData(event.currentTarget as HTMLFormElement);
    const { by, note, ...fields } = Object.fromEntries(
      [...data].map(([name, value]) => [name, String(value).trim()]),
    );
    if (by) localStorage.setItem('name', by);
    void run(() => onSubmit({ by, note: note || undefined }, fields));
  }

  return (
    <form
      class="signed"
      onSubmit={send}
      onInput={clear}
      onKeyDown={({ key }) => key === 'Escape' && onClose?.()}
    >
      <div ref={focus} tabIndex={-1}>
        {says}
      </div>
      {children}
      {info.user === undefined && (
        <label>
          Your name
          <input
            name="by"
            defaultValue={localStorage.getItem('name') ?? ''}
            autocomplete="name"
            maxLength={200}
            pattern=".*\S.*"
            required
          />
        </label>
      )}
      <label>
        {noteLabel ?? 'Note (optional)'}
        <input
          name="note"
          autocomplete="off"
          maxLength={2000}
          pattern={noteLabel && '.*\\S.*'}
          required={!!noteLabel}
        />
      </label>
      <Failure message={error} />
      <div class="buttons">
        <Button isPrimary isBusy={isBusy}>
          {submit}
        </Button>
        {onClose && <Button onClick={onClose}>Never mind</Button>}
      </div>
    </form>
  );
}

interface OfferProps extends Omit<FormProps, 'onClose' | 'says'> {
  label: string;
  says: string;
}

/** A button that says what will follow, and asks once more before it acts. */
export function Offer({ label, says, onSubmit, ...form }: OfferProps) {
  const [isOpen, setOpen] = useState(false);
  const id = useId();
  const close = () => {
    setOpen(false);
    requestAnimationFrame(() => document.querySelector<HTMLElement>(`[aria-describedby="${id}"]`)?.focus());
  };
  return isOpen ? (
    <SignedForm
      {...form}
      says={<p>{says}</p>}
      onClose={close}
      onSubmit={(...given) => onSubmit(...given).then(close)}
    />
  ) : (
    <div class="offer">
      <Button onClick={() => setOpen(true)} describedBy={id}>
        {label}
      </Button>
      <p id={id}>{says}</p>
    </div>
  );
}
