import { taskUnassigned } from '../changes/events';
import { SiteChangedError } from '../errors';
import type { Row } from '../state/rows';
import { inBatches } from './batches';
import type { Run } from './run';
import { type Judge, settle } from './settle';
import { eventContext, openSnapshot, toStep } from './steps';

/** Ids from two sites are never compared. */
function assertSameSite({ ledger, jira, settings }: Run): void {
  const stored = ledger.baseline?.site ?? jira.site.baseUrl;
  if (stored !== jira.site.baseUrl) throw new SiteChangedError(settings.name, stored, jira.site.baseUrl);
}

/** Before any event: a warm function's idle polls do not ask which site it is. */
export async function confirmSameSite(run: Run): Promise<void> {
  await run.jira.currentSite();
  assertSameSite(run);
}

/** Throws if the site has changed, unless a resync permits that. Resolves with whether the poll can go on. */
export async function settleSite(run: Run): Promise<boolean> {
  const { ledger, jira, resyncs } = run;
  const { baseline } = ledger;
  if (!baseline || resyncs === baseline.resyncs) {
    assertSameSite(run);
    return true;
  }
  if ((await jira.currentSite()).baseUrl !== baseline.site) return retire(run, baseline.site);
  await ledger.setBaseline({ ...baseline, resyncs });
  return true;
}

/** The rows stay for their `sequence`, but no longer speak of any version. */
async function retire(run: Run, siteUrl: string): Promise<boolean> {
  const { ledger, settings } = run;
  const retired =
    settings.track === 'created' ? null : ({ state: 'gone', updated: 0, absentSince: run.startedAt - 1 } as const);
  const judge: Judge = async (id, replaces) => {
    const context = { ...eventContext(run, id), siteUrl };
    const event = retired ? taskUnassigned(context, await openSnapshot(run, replaces), { reason: 'gone' }) : undefined;
    return toStep(run, id, { event, row: retired, snapshot: null, replaces });
  };
  const followed = () => ledger.idsWhere((row) => row.state === 'followed');
  await inBatches(run, followed(), (batch) => settle(run, batch, judge).then(() => []));
  if (ledger.held.size > 0 || followed().length > 0) return false;

  const marks = new Map<string, Row | null>();
  for (const [id, { state, updated, sequence }] of ledger.rows) {
    if (!retired || sequence === 0) marks.set(id, null);
    else if (state === 'pending' || updated > 0) marks.set(id, { ...retired, sequence });
  }
  await ledger.mark(marks);
  return true;
}
