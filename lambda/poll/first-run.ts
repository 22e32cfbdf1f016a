import { IncompleteListingError, QueryError } from '../errors';
import type { Stamps } from '../jira/search';
import type { Run } from './run';

export function isNewScope({ ledger, jira }: Run): boolean {
  const { site, account, query } = ledger.baseline ?? {};
  return site !== jira.site.baseUrl || account !== jira.user.id || query !== jira.query;
}

/** Records which issues a new site, account or query adds and drops, so that this holds however long the run takes. */
export async function beginFirstRun(run: Run, listing: Stamps): Promise<void> {
  const { ledger, jira, settings, resyncs, startedAt } = run;
  const before = await listPreviousQuery(run);
  await jira.prove();

  const isAdded = (id: string) => {
    const row = ledger.rows.get(id);
    if (row?.state === 'pending') return true;
    if (row?.state === 'followed' || (settings.track === 'created' && row?.sequence)) return false;
    return !before?.has(id);
  };
  const dropped = ledger.idsWhere(
    (row, id) => row.state === 'followed' && !listing.has(id) && (ledger.dropped.has(id) || (before?.has(id) ?? true)),
  );
  await ledger.setBaseline({
    site: jira.site.baseUrl,
    account: jira.user.id,
    query: jira.query,
    startedAt,
    resyncs,
    firstRun: {
      added: [...listing.keys()].filter(isAdded),
      dropped: settings.track === 'created' ? [] : dropped,
      resyncs,
    },
  });
}

/** An issue that came or went under the old query too did so by itself, and its event is an ordinary one. */
async function listPreviousQuery({ ledger, jira }: Run): Promise<Stamps | undefined> {
  const { baseline } = ledger;
  if (baseline?.site !== jira.site.baseUrl || baseline.account !== jira.user.id) return undefined;
  try {
    await jira.search.checkQuery(baseline.query);
    return (await jira.search.list(baseline.query, undefined)).stamps;
  } catch (error) {
    // That may be why the query was changed.
    if (error instanceof QueryError || error instanceof IncompleteListingError) return undefined;
    throw error;
  }
}

/** Strikes off the dropped issues that have left or match after all, and ends the first run when none is left to do. */
export async function updateFirstRun({ ledger }: Run, listing: Stamps): Promise<void> {
  const { baseline } = ledger;
  if (!baseline?.firstRun) return;
  const dropped = baseline.firstRun.dropped.filter(
    (id) => ledger.rows.get(id)?.state === 'followed' && !listing.has(id),
  );
  const isDone = dropped.length + ledger.idsWhere((row) => row.state === 'pending').length === 0;
  if (!isDone && dropped.length === baseline.firstRun.dropped.length) return;
  await ledger.setBaseline({ ...baseline, firstRun: isDone ? undefined : { ...baseline.firstRun, dropped } });
}
