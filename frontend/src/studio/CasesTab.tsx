import { CaseList } from "../shared/CaseList";
import { CaseView } from "../shared/CaseView";
import { type Listed, nameOf } from "../shared/filters";
import { OutcomeTabs } from "../shared/OutcomeTabs";
import type { Outcome, Part } from "../shared/types";
import type { Opened } from "./types";

export interface Filter {
  outcome?: Outcome;
  part?: Part;
  isFlipped?: boolean;
}

interface Props {
  /** The cases that went through the filter's part, and those of them with its outcome. */
  kept: Listed[];
  listed: Listed[];
  filter: Filter;
  entry?: Listed;
  opened?: Opened;
  onFilter: (filter: Filter) => void;
  onChoose: (index: number) => void;
  onTry: (index: number) => void;
}

export function CasesTab({
  kept,
  listed,
  filter,
  entry,
  opened,
  onFilter,
  onChoose,
  onTry,
}: Props) {
  return (
    <>
      <div class="toolbar">
        <OutcomeTabs
          listed={kept}
          value={filter.outcome}
          onChange={(outcome) => onFilter({ ...filter, outcome })}
        />
        {filter.part && (
          <button
            class="filter"
            title="Remove this filter"
            onClick={() => onFilter({ ...filter, part: undefined })}
          >
            {nameOf(filter.part)}
          </button>
        )}
        {filter.isFlipped && (
          <button
            class="filter"
            title="Remove this filter"
            onClick={() => onFilter({ ...filter, isFlipped: false })}
          >
            flipped
          </button>
        )}
      </div>
      <div class="browser">
        <CaseList
          listed={listed}
          chosen={entry?.index}
          arrangement={JSON.stringify(filter)}
          onChoose={onChoose}
        />
        {entry && opened ? (
          <CaseView
            key={entry.index}
            fields={opened.fields}
            result={opened.results[0]}
            images={opened.images}
          >
            <div class="heading">
              <h2>{entry.row.id}</h2>
              {!entry.row.problem && (
                <button onClick={() => onTry(entry.index)}>Change, or save as a test</button>
              )}
            </div>
            {entry.row.problem && (
              <p class="verdict error">This row could not be read. {entry.row.problem}</p>
            )}
          </CaseView>
        ) : (
          <p class="empty">{listed.length ? "" : "No case matches."}</p>
        )}
      </div>
    </>
  );
}
