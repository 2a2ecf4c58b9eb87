import { useEffect, useState } from "preact/hooks";
import { ask, messageOf } from "./api";
import type { Arguments, Replies } from "./types";

/** The reply to this very request, once it has come. Without a body, nothing is asked. */
export function useReply<Name extends keyof Arguments>(
  name: Name,
  body: Arguments[Name] | undefined,
  ...again: unknown[]
): { reply?: Replies[Name]; error?: string } {
  const key = JSON.stringify(body);
  const [state, setState] = useState<{ key?: string; reply?: Replies[Name]; error?: string }>({});
  useEffect(() => {
    let isWanted = true;
    if (body) {
      ask(name, body).then(
        (reply) => isWanted && setState({ key, reply }),
        (error) => isWanted && setState({ key, error: messageOf(error) }),
      );
    }
    return () => void (isWanted = false);
  }, [key, ...again]);
  return state.key === key ? state : {};
}
