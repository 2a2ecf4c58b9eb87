import { useContext } from "preact/hooks";
import { Fold } from "./Fold";
import { type Address, below, ReadingContext, useIsWanted } from "./marks";
import { Placed } from "./Placed";
import { Text } from "./Text";
import { Call, Transcript, Turn } from "./Transcript";
import type { Entry, Media, Value } from "./types";
import { isCall, isTurn } from "./values";
import { counted, printable, shortened } from "./words";

export interface ValueProps<V = Value> {
  value: V;
  /** Where it lies in the case. A copy, such as a judge's evidence, has no address. */
  address?: Address;
}

const LONG_TEXT = 2400;
const LONG_LIST = 30;

/** Any value, as people read its sort. */
export function ValueView({ value, address }: ValueProps) {
  if (typeof value === "string") return <TextView value={value} address={address} />;
  if (Array.isArray(value)) return <List value={value} address={address} />;
  if ("code" in value)
    return (
      <code>
        <Text text={value.code} />
      </code>
    );
  if ("media" in value) return <MediaView media={value.media} />;
  if (isTurn(value)) return <Turn value={value} address={address} />;
  if (isCall(value)) return <Call value={value} address={address} />;
  return <Entries value={value.entries} address={address} />;
}

function TextView({ value, address }: ValueProps<string>) {
  const isWanted = useIsWanted(address, value);
  if (!value) return <span class="muted">empty</span>;
  const text = <Text text={value} address={address} />;
  if (value.length < LONG_TEXT) return text;
  return (
    <Fold
      class="long"
      isWanted={isWanted}
      summary={<span>{printable(shortened(value, 400))}</span>}
    >
      {text}
    </Fold>
  );
}

function List({ value, address }: ValueProps<Value[]>) {
  const isWanted = useIsWanted(address, value);
  if (value.every(isTurn)) return <Transcript value={value} address={address} />;
  if (value.every(isCall)) {
    return (
      <>
        {value.map((call, n) => (
          <Call value={call} address={below(address, n)} />
        ))}
      </>
    );
  }
  const items = (
    <ol class="items">
      {value.map((item, n) => (
        <li>
          <Placed address={below(address, n)}>
            <ValueView value={item} address={below(address, n)} />
          </Placed>
        </li>
      ))}
    </ol>
  );
  if (value.length <= LONG_LIST) return items;
  return (
    <Fold isWanted={isWanted} summary={counted(value.length, "item")}>
      {items}
    </Fold>
  );
}

export function Entries({ value, address }: ValueProps<Entry[]>) {
  return (
    <dl class="entries">
      {value.map(([key, item]) => (
        <>
          <dt>{printable(key)}</dt>
          <dd>
            <Placed address={below(address, key)}>
              <ValueView value={item} address={below(address, key)} />
            </Placed>
          </dd>
        </>
      ))}
    </dl>
  );
}

/** An address is a link for the reader to follow. The page never fetches it. */
function MediaView({ media: { kind, digest, url } }: { media: Media }) {
  const image = useContext(ReadingContext).images[digest ?? ""];
  if (image) return <img class="media" src={image} alt="An image of the case" />;
  const isWeb = /^https?:\/\//i.test(url ?? "");
  return (
    <span class="attachment">
      {printable(kind)}{" "}
      {isWeb ? (
        <a href={url} target="_blank" rel="noreferrer">
          {printable(url ?? "")}
        </a>
      ) : (
        printable(url ?? "(not shown)")
      )}
    </span>
  );
}
