// Keeps each tab's draft twice: in the browser, which works while the studio is down, and with the
// studio, which works when it comes back on another port.
import { useState } from "preact/hooks";
import { ask, token } from "./api";
import type { Draft } from "./document";

/** Claims a draft for as long as this tab lives, unless another tab has it. */
function claim(id: string, options: LockOptions): Promise<boolean> {
  return new Promise((resolve) => {
    const hold = (lock: Lock | null) => (resolve(Boolean(lock)), lock && new Promise(() => {}));
    // A tab of an earlier start cannot save, so its claims do not count.
    navigator.locks.request(`${token} ${id}`, options, hold).catch(() => resolve(false));
  });
}

function parsed(json: string | null): Draft | undefined {
  try {
    const draft = JSON.parse(json ?? "null");
    return draft?.version === 1 ? draft : undefined;
  } catch {
    return undefined;
  }
}

export class Drafts {
  /** How many other drafts no tab has open. */
  others = 0;
  readonly #prefix: string;
  #id: string = crypto.randomUUID();
  #kept: string | undefined;
  #sending: Promise<unknown> = Promise.resolve();

  constructor(file: string) {
    this.#prefix = `draft ${file} `;
  }

  /** This tab's draft from before a reload, or else the latest that no tab has open. */
  async open(): Promise<Draft | undefined> {
    const local = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.#prefix))
      .map((key) => [key.slice(this.#prefix.length), localStorage.getItem(key)] as const);
    const carried = [...new URLSearchParams(location.hash.slice(token.length + 1))];
    const found = [...carried, ...local, ...Object.entries(await ask("drafts", {}))]
      .map(([id, json]) => ({ id, draft: parsed(json) }))
      .filter(({ draft }) => draft)
      .toSorted((a, b) => (b.draft?.time ?? 0) - (a.draft?.time ?? 0));
    history.replaceState(null, "", `#${token}`);

    const own = carried[0]?.[0] ?? sessionStorage.getItem(this.#prefix);
    const ids = [...new Set(found.map(({ id }) => id))];
    // After a reload, the page that holds the claim is this tab's own, and is on its way out.
    const [arrival] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
    const isOwn =
      own &&
      (await claim(own, arrival?.type === "reload" ? { steal: true } : { ifAvailable: true }));
    let id = isOwn && ids.includes(own) ? own : undefined;
    for (const other of ids) if (!id && (await claim(other, { ifAvailable: true }))) id = other;
    this.#id = id ?? (isOwn ? own : this.#id);
    if (!id && !isOwn) await claim(this.#id, {});
    sessionStorage.setItem(this.#prefix, this.#id);
    const held = (await navigator.locks.query()).held?.map(({ name }) => name);
    this.others = ids.filter((each) => !held?.includes(`${token} ${each}`)).length;
    this.#kept = id && "unknown";
    return found.find((each) => each.id === id)?.draft;
  }

  keep(draft: Draft | undefined): void {
    const content = draft && JSON.stringify({ ...draft, time: 0 });
    if (content === this.#kept) return;
    const json = draft ? JSON.stringify(draft) : null;
    this.#kept = content;
    // In order, and only the latest. While the studio is down, the browser's copy has to do.
    this.#sending = this.#sending
      .then(() => content === this.#kept && ask("keep_draft", { id: this.#id, draft: json }))
      .catch(() => undefined);
    if (json) localStorage.setItem(this.#prefix + this.#id, json);
    else localStorage.removeItem(this.#prefix + this.#id);
  }

  /** Takes the draft to a studio on another port, which cannot see this one's storage. */
  carryTo(address: string): void {
    const [studio] = address.match(/http:\/\/(127\.0\.0\.1|localhost):\d+\/#[\w-]+/) ?? [];
    if (!studio) throw new Error("This is not the address that `dagjudge studio` printed.");
    const draft = localStorage.getItem(this.#prefix + this.#id) ?? "";
    location.href = `${studio}&${new URLSearchParams({ [this.#id]: draft })}`;
  }
}

/** State that outlives its component, and a reload of the tab. */
export function useKept<T>(key: string, initial: T): [T, (value: T) => void] {
  const [, setChanges] = useState(0);
  const kept = sessionStorage.getItem(key);
  const keep = (value: T) => {
    sessionStorage.setItem(key, JSON.stringify(value));
    setChanges((count) => count + 1);
  };
  return [kept === null ? initial : JSON.parse(kept), keep];
}
