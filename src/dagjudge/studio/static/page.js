// What every part of the page needs: its elements, and the studio's requests.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A message, with what it has in backticks set as code. It is never read as HTML. */
export function prose(text) {
  const parts = text.split(/`([^`\n]+)`/);
  return element("span", {}, ...parts.map((part, n) => (n % 2 ? element("code", {}, part) : part)));
}

export async function ask(action, body = {}) {
  const response = await fetch(`api/${action}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${location.hash.slice(1)}` },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The studio has stopped. Copy any unsaved text before you close this page.");
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

const notices = new Map();

/** Shows the error of one kind of work, until it is called for that kind without one. */
export function notify(work, error) {
  if (notices.get(work) === error?.message) return;
  error ? notices.set(work, error.message) : notices.delete(work);
  byId("notice").replaceChildren(...[...new Set(notices.values())].map(prose));
  byId("notice").hidden = !notices.size;
}

export function attempt(work, action) {
  return action().then(
    () => notify(work),
    (error) => notify(work, error),
  );
}
