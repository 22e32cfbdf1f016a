import type { Stamps } from '../jira/search';
import { confirmDepartures } from './departures';
import { beginFirstRun, isNewScope, updateFirstRun } from './first-run';
import { follow } from './follow';
import { awaitsResync } from './judge-match';
import { plan } from './plan';
import type { Run } from './run';
import { confirmSameSite, settleSite } from './site-change';
import { sweep } from './sweep';

/** One poll, once the lease is held and old work is finished. What time does not allow, the next poll finds again. */
export async function poll(run: Run): Promise<void> {
  if (!(await settleSite(run))) return;
  const listing = await list(run);
  await sweep(run);
  await publishChanges(run, listing);
  await updateFirstRun(run, listing);
}

async function list(run: Run): Promise<Stamps> {
  const { jira, ledger, progress, settings } = run;
  const followsAny = settings.track === 'updated' && ledger.idsWhere((row) => row.state === 'followed').length > 0;
  const since = followsAny ? (progress.watermark ?? ledger.baseline?.startedAt) : undefined;
  const { stamps, showsAllChanges } = await jira.search.list(jira.query, since);
  if (!showsAllChanges) progress.sweepDueAt = 0;

  if (isNewScope(run)) await beginFirstRun(run, stamps);
  else if (stamps.size === 0) await jira.prove();
  else await jira.checkQueryOnce();
  return stamps;
}

/** The most urgent goes first. */
async function publishChanges(run: Run, listing: Stamps): Promise<void> {
  let work = plan(run, listing);
  if (Object.values(work).some((ids) => ids.length > 0)) await confirmSameSite(run);
  const doubted = new Set<string>();
  const read = (ids: string[]) => follow(run, ids, listing, doubted);
  const confirm = (ids: string[]) => confirmDepartures(run, ids, listing);

  const { suspects, lost } = work;
  const sawAllSuspects = await confirm(suspects);
  // Those that match after all are back in the listing, and may have changed.
  if (suspects.length > 0) work = plan(run, listing);
  const sawAllChanges = await read(work.changed);
  if (sawAllSuspects && sawAllChanges) run.progress.watermark = run.startedAt;

  await read(work.arrivals);
  await read(work.retries);
  await confirm([...doubted]);
  await read(work.initial);
  await read(run.ledger.idsWhere((row, id) => awaitsResync(run, row) && listing.has(id)));
  await confirm(lost);
  await read([...lost.filter((id) => listing.has(id)), ...work.unsettled]);
}
