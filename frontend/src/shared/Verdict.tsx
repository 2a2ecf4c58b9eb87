import { Fold } from "./Fold";
import { Places, type Pointing } from "./Steps";
import { Text } from "./Text";
import type { Cause, Outcome, Result } from "./types";
import { printable } from "./words";

const SIGNS: Record<Outcome, string> = {
  passed: "✓",
  failed: "✕",
  error: "!",
  skipped: "–",
  labelled: "•",
  pending: "?",
};

export function Sign({ outcome }: { outcome: Outcome }) {
  return (
    <span class={`sign ${outcome}`} role="img" aria-label={outcome}>
      {SIGNS[outcome]}
    </span>
  );
}

/** A result: each sentence of the policy that was broken, with the places that break it. */
export function Verdict({ result, ...pointing }: Pointing & { result: Result }) {
  const { outcome, headline, causes = [], reason, detail, reported } = result;
  const nodes = new Set(causes.map((cause) => cause.node));
  const policies = Map.groupBy(causes, (cause) => cause.policy ?? "");
  return (
    <div class={`verdict ${outcome}`} tabIndex={0} role="group" aria-label="Result">
      <p class="heading">
        <b class="outcome">{outcome}</b>
        {headline !== outcome && <b>{printable(headline)}</b>}
        {reported?.map(([node, value]) => (
          <small>{printable(`${node}: ${value}`)}</small>
        ))}
      </p>
      {reported?.map(
        ([node, , why]) =>
          why && (
            <p class="muted">
              <b>{printable(node)}: </b>
              <Text text={why} />
            </p>
          ),
      )}
      {[...policies].map(([policy, broken]) => (
        <>
          {policy && <p class="policy">{printable(policy)}</p>}
          <ul class="causes">
            {broken.map((cause, n) => (
              <CauseView
                cause={cause}
                isNamed={nodes.size > 1 && cause.node !== broken[n - 1]?.node}
                {...pointing}
              />
            ))}
          </ul>
        </>
      ))}
      {reason && !causes.length && (
        <p>
          <Text text={reason} />
        </p>
      )}
      {detail && (
        <Fold summary="Details">
          <pre class="text">{printable(detail)}</pre>
        </Fold>
      )}
    </div>
  );
}

function CauseView({ cause, isNamed, ...pointing }: Pointing & { cause: Cause; isNamed: boolean }) {
  return (
    <li>
      {isNamed && <b>{printable(cause.node)}: </b>}
      {(cause.quote || Boolean(cause.places?.length)) && (
        <div class="quote">
          <Places places={cause.places} {...pointing} />
          {cause.quote && (
            <span class="muted" title={cause.quote}>
              <Text text={cause.quote} />
            </span>
          )}
        </div>
      )}
      {cause.detail && <Text text={cause.detail} />}
    </li>
  );
}
