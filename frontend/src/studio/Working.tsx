import { useEffect, useState } from "preact/hooks";
import { counted, printable } from "../shared/words";
import type { Job } from "./useJob";

/** While the judge is being asked: how far it has come, and Cancel. */
export function Working({ job: { progress, since, cancel } }: { job: Job }) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 500);
    return () => clearInterval(timer);
  }, []);
  const facts = [
    progress && progress.total > 1 && `${progress.done} of ${counted(progress.total, "case")}`,
    `${Math.max(0, Math.round((now - (since ?? now)) / 1000))} s`,
    progress &&
      (progress.requests
        ? counted(progress.requests, "request")
        : "waiting for the judge's first answer"),
    progress?.retries && `${progress.retries} ${progress.retries === 1 ? "retry" : "retries"}`,
  ];
  return (
    <div class="working">
      <div class="heading">
        <progress
          aria-label="Progress"
          max={progress?.total}
          value={progress && progress.total > 1 ? progress.done : undefined}
        />
        <span>{facts.filter(Boolean).join(" · ")}</span>
        <button onClick={cancel}>Cancel</button>
      </div>
      <p class="by-node">
        {Object.entries(progress?.nodes ?? {}).map(([node, count]) => (
          <small>
            <b>{node}</b> {count}
          </small>
        ))}
      </p>
      {progress?.trouble && <p class="fault">{printable(progress.trouble)}</p>}
    </div>
  );
}
