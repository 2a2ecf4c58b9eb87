// Keeps each tab's draft with the studio, which may come back on another port, and until the studio
// has it in the browser, which works while the studio is down.
import { useState } from "preact/hooks";
import { ask, token } from "./api";
import type { Draft } from "./document";

// A tab of an earlier start cannot save, so its claims do not count. The token is not first,
// because it may start with a hyphen, and browsers refuse such a name.
const lockOf = (id: string) => `draft ${token} ${id}`;

/** Claims a draft for as long as this tab lives, unless another tab has it. */
function claim(id: string, options: LockOptions): Promise<boolean> {
  return new Promise((resolve) => {
    const hold = (lock: Lock | null) => (resolve(Boolean(lock)), lock && new Promise(() => {}));
    navigator.locks.request(lockOf(id), options, hold).catch(() => resolve(false));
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
  #draft: Draft | undefined;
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
    this.#id = isOwn ? own : this.#id;
    if (!isOwn) await claim(this.#id, {});
    let id = ids.find((each) => each === this.#id);
    for (const other of ids) if (!id && (await claim(other, { ifAvailable: true }))) id = other;
    sessionStorage.setItem(this.#prefix, this.#id);
    const held = (await navigator.locks.query()).held?.map(({ name }) => name);
    this.others = ids.filter((each) => !held?.includes(lockOf(each))).length;

    // A draft that is taken over gets this tab's id, since a tab of an earlier start may go on with it.
    this.keep(found.find((each) => each.id === id)?.draft);
    if (id && id !== this.#id) {
      localStorage.removeItem(this.#prefix + id);
      this.#sending = this.#sending.then(() => ask("keep_draft", { id, draft: null }));
    }
    return this.#draft && structuredClone(this.#draft);
  }

  keep(draft: Draft | undefined): void {
    const timeless = (own?: Draft) => JSON.stringify(own && { ...own, time: 0 });
    if (timeless(draft) === timeless(this.#draft)) return;
    const [key, json] = [this.#prefix + this.#id, draft ? JSON.stringify(draft) : null];
    const latest = (this.#draft = parsed(json));
    // In order, and only the latest. The browser's copy goes once the studio has its own.
    const send = async () => {
      if (latest === this.#draft) await ask("keep_draft", { id: this.#id, draft: json });
      if (latest === this.#draft) localStorage.removeItem(key);
    };
    this.#sending = this.#sending.then(send, send).catch(() => undefined);
    if (json) localStorage.setItem(key, json);
    else localStorage.removeItem(key);
  }

  /** Takes the draft to a studio on another port, which cannot see this one's storage. */
  carryTo(address: string): void {
    const [studio] = address.match(/http:\/\/(127\.0\.0\.1|localhost):\d+\/#[\w-]+/) ?? [];
    if (!studio) throw new Error("This is not the address that `dagjudge studio` printed.");
    const draft = JSON.stringify(this.#draft ?? null);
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
