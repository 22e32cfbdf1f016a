import assert from 'node:assert/strict';
import { JiraEventsError } from '../../lambda/errors';
import { DAY, HOUR, MINUTE } from '../../lambda/time';
import { TOKEN } from '../../simulator/jira';
import { project, RESOLVED, status, user } from '../../simulator/jira/values';
import { advance, setTime } from '../support/clock';
import { assertStreamRebuildsJira, numberVersions } from '../support/consumer';
import { crashAt, halfProcessed, replyLost } from '../support/faults';
import { World } from '../support/world';

/** Plays one history through the real handler, lets Jira settle, and checks the stream against Jira. */
export async function play({ kind, nodeLags, pageCap, bystanders, steps }) {
  setTime(Date.parse('2030-01-01T00:00:00Z'));
  const world = await World.start(kind);
  try {
    Object.assign(world.jira, {
      nodeLags: kind === 'cloud' ? [0] : nodeLags,
      pageCap: bystanders ? Infinity : pageCap,
    });
    world.seed(bystanders);
    const cast = world.seed(2);
    numberVersions(world.issues);
    const instances = { other: world.newInstance() };
    for (const step of steps) {
      advance(step.after);
      if (step.action === 'poll') await poll(world, cast, instances, step);
      else change(world, cast, step);
    }

    world.jira.tokens.set(TOKEN, 'me');
    world.issues.unindexed.clear();
    // Only a change that search shows very late may need the daily sweep.
    const isVeryLate = steps.some((step) => (step.meanwhile?.[1] ?? step).lag > HOUR);
    const events = [...(await world.poll(11 * MINUTE)), ...(await world.poll())];
    if (isVeryLate) events.push(...(await world.poll(DAY)));
    assertStreamRebuildsJira(events, world.issues);
  } finally {
    await world.stop();
  }
}

function change({ issues, jira }, cast, { action, issue, lag }) {
  const id = cast[issue % cast.length];
  const versions = issues.versions.get(id);
  const current = issues.current(id);
  const edit = (fields) => current.isDeleted || issues.edit(id, fields, { lag });
  const setVisible = (isVisible) => versions.push({ ...current, isDeleted: !isVisible, indexedAt: Date.now() + lag });
  const actions = {
    create: () => cast.unshift(issues.create({}, { lag })),
    edit: () => edit({ summary: `Summary ${versions.length}` }),
    transition: () => edit({ status: status(current.fields.status.name === 'To Do' ? 'In Progress' : 'To Do') }),
    comment: () => current.isDeleted || issues.comment(id, 'A comment', { lag }),
    move: () => edit({ project: project(current.key.startsWith('PROJ') ? 'OTHER' : 'PROJ') }),
    resolve: () => edit(RESOLVED),
    reopen: () => edit({ status: status('To Do'), resolution: null }),
    unassign: () => edit({ assignee: null }),
    assign: () => edit({ assignee: user('me') }),
    delete: () => current.isDeleted || issues.delete(id, { lag }),
    hide: () => setVisible(false),
    reveal: () => setVisible(true),
    unindex: () => (issue === 3 ? cast : [id]).map((each) => issues.unindexed.add(each)),
    reindex: () => issues.unindexed.clear(),
    expire: () => jira.tokens.delete(TOKEN),
    renew: () => jira.tokens.set(TOKEN, 'me'),
  };
  actions[action]();
  numberVersions(issues);
}

async function poll(world, cast, instances, { instance, fault, faultAt, meanwhile }) {
  if (instance === 'cold') world.coldStart();
  if (instance === 'other') [world.handler, instances.other] = [instances.other, world.handler];

  let [calls, jiraCalls] = [0, 0];
  let overlapping: Promise<void> | undefined;
  const intercept = async (request, proceed) => {
    const isJira = request.path.includes('/rest/');
    // An expired token does not come back to life in the middle of a poll.
    if (isJira && jiraCalls++ === meanwhile?.[0] && meanwhile[1].action !== 'renew') {
      advance(meanwhile[1].after);
      change(world, cast, meanwhile[1]);
    }
    const call = calls++;
    if (fault === 'unprocessed' && !isJira) return halfProcessed(request, proceed);
    if (fault === 'server error' && isJira && call >= faultAt) return { status: 500 };
    if (call !== faultAt) return proceed();
    if (fault === 'overlap') overlapping = invoke(world, instances.other);
    if (fault === 'bus missing') world.aws.buses.clear();
    if (fault === 'reply lost') return replyLost(request, proceed);
    if (fault.endsWith('429') && isJira)
      return { status: 429, headers: { 'retry-after': fault === 'long 429' ? '400' : '3' } };
    return proceed();
  };

  if (fault.startsWith('crash')) return crashAt(world, faultAt, fault.split(' ')[1], intercept);
  const refusedId = cast[faultAt % cast.length];
  if (fault === 'entry refused')
    world.aws.refuse = ({ Detail }) => (Detail.includes(refusedId) ? 'InternalFailure' : undefined);
  world.jira.intercept = world.aws.intercept = intercept;
  await invoke(world, world.handler);
  await overlapping;
  world.jira.intercept = world.aws.intercept = world.aws.refuse = undefined;
  world.aws.buses.add('bus');
}

/** A poll may fail, but only with an error that explains itself. */
function invoke(world, handler) {
  return world.invoke({ handler }).catch((error) => assert(error instanceof JiraEventsError, error));
}
