// Requests to the studio's server. Their types are generated from its methods.
import type { Arguments, Replies } from "./types";

export const token = location.hash.slice(1).split("&")[0] ?? "";

export class Refusal extends Error {
  /** 0 if the server did not answer. */
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

async function post(name: string, body: object, signal?: AbortSignal): Promise<Response> {
  const headers = { Authorization: `Bearer ${token}` };
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await fetch(`/api/${name}`, request).catch(() => {
    throw new Refusal("The studio has stopped. Your text is kept until you start it again.", 0);
  });
  if (!response.ok) throw new Refusal((await response.json()).error, response.status);
  return response;
}

export async function ask<Name extends keyof Arguments>(
  name: Name,
  body: Arguments[Name],
): Promise<Replies[Name]> {
  return (await post(name, body)).json();
}

/** The items of a long request, as they come. Aborting it cancels the server's work. */
export async function* follow<Name extends keyof Arguments>(
  name: Name,
  body: Arguments[Name],
  signal: AbortSignal,
): AsyncGenerator<Replies[Name]> {
  const reader = (await post(name, body, signal)).body
    ?.pipeThrough(new TextDecoderStream())
    .getReader();
  let rest = "";
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop() ?? "";
    for (const item of lines.map((line) => JSON.parse(line))) {
      if (item.error) throw new Refusal(item.error, 400);
      yield item;
    }
  }
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);
