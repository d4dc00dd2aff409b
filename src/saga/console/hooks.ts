import { useEffect, useRef, useState } from 'preact/hooks';
import { call, type ApiError } from './api.js';

/**
 * Reads `path`, and again every so often while the page is in view. An answer is shown only for its own path.
 * `moreQuery` goes with each read, and may change without that.
 */
export function useData<T>(path: string, everyMs?: number, moreQuery = '') {
  const [last, setLast] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const asked = useRef(0);
  const more = useRef('');
  more.current = moreQuery;

  async function refresh() {
    const turn = ++asked.current;
    const answer = await call<T>('GET', path + more.current).then(
      (data) => ({ data, error: undefined }),
      (error: ApiError) => ({ error }),
    );
    if (turn === asked.current)
      setLast((before) => ({ ...(before.path === path && before), path, ...answer }));
  }

  useEffect(() => {
    let [timer, isShown] = [0, true];
    async function loop(isFirst = false) {
      if (isFirst || !document.hidden) await refresh();
      if (everyMs && isShown) timer = window.setTimeout(loop, everyMs);
    }
    void loop(true);
    return () => {
      isShown = false;
      clearTimeout(timer);
    };
  }, [path, everyMs]);

  return { ...(last.path === path ? last : {}), refresh };
}

/** One request at a time, however often its button is pressed. Its error lasts until the next. */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; error?: string }>({});
  const isRunning = useRef(false);

  async function run(work: () => Promise<unknown>) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error: (error as Error).message });
    }
    isRunning.current = false;
  }
  return { ...state, run, clear: () => isRunning.current || setState({}) };
}

export function useWindowEvent(name: string, listener: () => void) {
  useEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  });
}

/** Takes the focus when it appears, so that a keyboard and a screen reader follow. */
export function useFocus<Element extends HTMLElement>() {
  const ref = useRef<Element>(null);
  useEffect(() => ref.current?.focus(), []);
  return ref;
}
