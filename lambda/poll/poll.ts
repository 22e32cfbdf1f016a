import type { Stamps } from '../jira/search';
import { confirmDepartures } from './departures';
import { beginFirstRun, isNewScope, updateFirstRun } from './first-run';
import { follow } from './follow';
import { awaitsResync } from './judge-match';
import { plan } from './plan';
import type { Run } from './run';
import { assertSameSite, settleSite } from './site-change';
import { sweep } from './sweep';

/** One poll, once the lease is held and old work is finished. What time does not allow, the next poll finds again. */
export async function poll(run: Run): Promise<void> {
  const { jira, ledger, progress } = run;
  if (!(await settleSite(run))) return;
  const listing = await list(run);
  await sweep(run);

  let work = plan(run, listing);
  const owed = () => ledger.idsWhere((row, id) => awaitsResync(run, row) && listing.has(id));
  if (Object.values(work).some((ids) => ids.length > 0)) {
    await jira.currentSite();
    assertSameSite(run);
  }

  // The most urgent goes first.
  const doubted = new Set<string>();
  const { suspects, lost } = work;
  const sawAllSuspects = await confirmDepartures(run, suspects, listing);
  if (suspects.length > 0) work = plan(run, listing);
  const sawAllChanges = await follow(run, work.changed, listing, doubted);
  if (sawAllSuspects && sawAllChanges) progress.watermark = run.startedAt;

  await follow(run, work.arrivals, listing, doubted);
  await follow(run, work.retries, listing, doubted);
  await confirmDepartures(run, [...doubted], listing);
  await follow(run, work.initial, listing, doubted);
  await follow(run, run.resyncs > 0 ? owed() : [], listing, doubted);
  await confirmDepartures(run, lost, listing);
  await follow(run, [...lost.filter((id) => listing.has(id)), ...work.unsettled], listing, doubted);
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
