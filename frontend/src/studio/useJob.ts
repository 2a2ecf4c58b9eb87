import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { follow, messageOf } from "./api";
import type { Session } from "./session";
import type { Arguments, News, Tuning } from "./types";

export type Runnable = NonNullable<ReturnType<Session["runnable"]>>;

interface State extends News, Tuning {
  version?: string;
  error?: string;
  /** When it began to ask the judge, while it does. */
  since?: number;
  isWorking?: boolean;
}

export interface Job extends State {
  ask: () => void;
  cancel: () => void;
  /** Scores from the cache again, unless the judge is being asked. */
  refresh: () => void;
}

/**
 * Scores from the cache whenever `version` changes, and asks the judge only on `ask`. With no
 * `delay` it does nothing unasked, and with no `body` nothing at all.
 */
export function useJob<Name extends "run" | "trial" | "tune" | "draft_rules">(
  name: Name,
  body: ((asks: boolean) => Arguments[Name]) | undefined,
  key: string | undefined,
  delay: number | null = 0,
): Job {
  const version = body && key;
  const [state, setState] = useState<State>({});
  const latest = useRef({ body, version, state });
  const running = useRef<AbortController | undefined>(undefined);
  const timer = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  latest.current = { body, version, state };

  const stop = () => {
    clearTimeout(timer.current);
    running.current?.abort();
  };
  const begin = async (asks: boolean) => {
    stop();
    const { body, version } = latest.current;
    if (!body) return;
    const { signal } = (running.current = new AbortController());
    const note = (news: State) => signal.aborted || setState((now) => ({ ...now, ...news }));
    setState((now) => ({
      ...(now.version === version && { sheet: now.sheet, tried: now.tried }),
      // The cause of a stop stays in view until the judge is asked again.
      ...(asks ? { since: Date.now() } : { stopped: now.stopped }),
      version,
      isWorking: true,
    }));
    try {
      for await (const news of follow(name, body(asks), signal))
        note(news.progress ? news : { ...news, progress: undefined, since: undefined });
    } catch (error) {
      note({ error: messageOf(error) });
    }
    note({ progress: undefined, since: undefined, isWorking: false });
  };
  useLayoutEffect(() => {
    if (version === undefined) return setState(({ stopped }) => ({ stopped }));
    if (delay !== null) timer.current = setTimeout(() => begin(false), delay);
    return stop;
  }, [version]);
  const waiting = { isWorking: version !== undefined && delay !== null, stopped: state.stopped };
  return {
    ...(state.version === version ? state : waiting),
    ask: () => void begin(true),
    refresh: () => void (latest.current.state.since || begin(false)),
    cancel() {
      if (delay !== null) return void begin(false);
      stop();
      setState({});
    },
  };
}
