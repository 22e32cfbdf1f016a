import fc from 'fast-check';
import { customField, status, user } from '../../simulator/jira/values';
import { useWorld } from '../support/use-world';
import { brief, isBulkRead, KINDS, on, type World } from '../support/world';

const ANY = 'customfield_10001';
const SPRINT = 'customfield_10002';
const option = (id, value, more = {}) => ({ self: 'https://jira.example.com/option', id, value, ...more });
const issue = (id, key, summary = 'Other') => ({
  id,
  key,
  self: 'https://jira.example.com/issue',
  fields: { summary },
});
const link = (direction, other) => ({
  id: '5',
  type: { id: '1', inward: 'is blocked by', outward: 'blocks' },
  [direction]: other,
});
const sprint = (hash, parts) => `com.atlassian.greenhopper.service.sprint.Sprint@${hash}[${parts}]`;
const javaSprint = (id, hash, state) =>
  sprint(hash, `id=${id},rapidViewId=1,state=${state},name=Week ${id}, late,startDate=<null>,goal=a, b,name=c`);
const sla = (cycle) => ({
  id: '1',
  name: 'Time to fix',
  completedCycles: [],
  ongoingCycle: { breached: false, paused: false, ...cycle },
});

let world: World;

async function diffOf(before, after) {
  const [id] = await world.follow(1, before);
  // The summary is the edit. With no history of their own, the fields are judged by their values alone.
  world.issues.drift(id, after);
  world.issues.edit(id, { summary: 'Edited' });
  const [{ data }] = await world.poll();
  const { Summary: _, ...diff } = data.diff;
  return diff;
}

describe('the diff', () => {
  useWorld('cloud', (started) => (world = started));

  test.each([
    ['a user', 'reporter', null, user('ann'), { before: null, after: 'Ann', before_id: null, after_id: 'id-ann' }],
    [
      'a user of Data Center',
      ANY,
      null,
      { key: 'JIRAUSER1', name: 'ann', displayName: 'Ann' },
      { after: 'Ann', after_id: 'JIRAUSER1' },
    ],
    ['an option', ANY, option('1', 'A'), option('2', 'B'), { before: 'A', after: 'B', before_id: '1', after_id: '2' }],
    [
      'a cascading option',
      ANY,
      option('1', 'A'),
      option('1', 'A', { child: option('2', 'B') }),
      { before: 'A', after: 'A / B' },
    ],
    ['a new parent', 'parent', undefined, issue('2', 'PROJ-2'), { before: null, after: 'PROJ-2', after_id: '2' }],
    ['a parent that is removed', 'parent', issue('2', 'PROJ-2'), undefined, { before: 'PROJ-2', after: null }],
    ['a subtask', 'subtasks', [], [issue('2', 'PROJ-2')], { after: ['PROJ-2'] }],
    [
      'links',
      'issuelinks',
      [link('inwardIssue', issue('2', 'PROJ-2'))],
      [link('outwardIssue', issue('2', 'PROJ-2'))],
      { added: ['blocks PROJ-2'], removed: ['is blocked by PROJ-2'] },
    ],
    ['an attachment', 'attachment', [], [{ id: '1', filename: 'a.png', author: user('ann') }], { added: ['a.png'] }],
    ['votes', 'votes', { votes: 0, hasVoted: false }, { votes: 1, hasVoted: true }, { before: 0, after: 1 }],
    [
      'a list',
      'labels',
      ['a', 'b'],
      ['b', 'c'],
      { before: ['a', 'b'], after: ['b', 'c'], added: ['c'], removed: ['a'] },
    ],
    ['a sprint', SPRINT, null, [{ id: 1, name: 'Week 1', state: 'active', boardId: 1 }], { added: ['Week 1'] }],
    [
      'a sprint in Java',
      SPRINT,
      [javaSprint(1, 'a1', 'ACTIVE')],
      [javaSprint(2, 'b2', 'ACTIVE')],
      { before: ['Week 1, late'], after: ['Week 2, late'] },
    ],
    [
      'a sprint in Java with sorted keys',
      SPRINT,
      null,
      [sprint('a', 'autoStartStop=false,goal=x, y,id=3,name=A, B,rapidViewId=1')],
      { after: ['A, B'] },
    ],
    ['zero against nothing', ANY, null, 0, { before: null, after: 0 }],
    ['a date', 'duedate', '2030-01-01', '2030-01-02', { after: '2030-01-02' }],
    [
      "an app's own data",
      ANY,
      { id: 1, name: 'Step', done: false },
      { id: 1, name: 'Step', done: true },
      { after: { done: true } },
    ],
    ["an SLA's breach", ANY, sla({}), sla({ breached: true }), { after: { ongoingCycle: { breached: true } } }],
    ["an SLA's pause", ANY, sla({}), sla({ paused: true }), { after: { ongoingCycle: { paused: true } } }],
  ])('shows %s', async (_, field, before, after, shown) => {
    expect(Object.values(await diffOf({ [field]: before }, { [field]: after }))).toMatchObject([
      { field_id: field, ...shown },
    ]);
  });

  test.each([
    ['a new avatar and name', 'reporter', user('ann'), { ...user('ann'), displayName: 'Anne', avatarUrls: {} }],
    ['a renamed status', 'status', status('To Do'), { ...status('To Do'), name: 'Open', iconUrl: 'new' }],
    ['a renamed option', ANY, option('1', 'A'), option('1', 'B')],
    [
      'a released version',
      'fixVersions',
      [{ id: '1', name: '1.0', released: false }],
      [{ id: '1', name: '1.0', released: true }],
    ],
    [
      'a linked issue that changed',
      'issuelinks',
      [link('inwardIssue', issue('2', 'PROJ-2'))],
      [link('inwardIssue', issue('2', 'NEW-2', 'New'))],
    ],
    ['a parent that changed', 'parent', issue('2', 'PROJ-2'), issue('2', 'PROJ-2', 'New')],
    ['a closed sprint', SPRINT, [{ id: 1, name: 'A', state: 'active' }], [{ id: 1, name: 'A', state: 'closed' }]],
    ['a closed sprint in Java', SPRINT, [javaSprint(1, 'a1', 'ACTIVE')], [javaSprint(1, 'b2', 'CLOSED')]],
    ['a list in another order', 'labels', ['a', 'b'], ['b', 'a']],
    ['null against ""', 'description', null, ''],
    ['null against []', 'labels', [], null],
    ['one instant in two zones', ANY, '2030-01-01T08:00:00.000+0000', '2030-01-01T00:00:00.000-0800'],
    ['a field that appears', 'environment', undefined, 'Linux'],
    ['a field that vanishes', 'environment', 'Linux', undefined],
    ['who is watching', 'watches', { watchCount: 1, isWatching: false }, { watchCount: 1, isWatching: true }],
    ["an SLA's clock", ANY, sla({ elapsedTime: { millis: 1 } }), sla({ elapsedTime: { millis: 2 } })],
    ['the Development summary', 'customfield_10000', '{}', '{pullrequest=1}'],
    ['a chart field', 'customfield_9', '1_*:*_1', '1_*:*_2'],
  ])('does not show %s', async (_, field, before, after) => {
    world.issues.catalog.push(customField(9, '[CHART] Time in Status', 'com.atlassian.jira.ext.charting:timeinstatus'));
    world.deploy({ ignoredFields: [] });
    expect(await diffOf({ [field]: before }, { [field]: after })).toEqual({});
  });
});

describe.each(KINDS)('odd values on %s', (kind) => {
  useWorld(kind, (started) => (world = started));

  test('a field absent from one read has changed if the changelog says so', async () => {
    const [id] = await world.follow(1);
    world.issues.edit(id, { fixVersions: [{ id: '1', name: '1.0' }] });
    expect((await world.poll())[0].data.diff).toMatchObject({ 'Fix versions': { before: null, added: ['1.0'] } });
  });

  test('fields named like parts of an object are ordinary fields', async () => {
    const names = ['__proto__', 'constructor', 'toString', 'customfield_9'];
    world.issues.catalog.push(...names.map((name, n) => customField(n, name)));
    const values = (value) =>
      JSON.parse(
        `{"__proto__":${value},"customfield_0":${value},"customfield_1":${value},"customfield_2":${value},"customfield_3":${value},"customfield_9":${value}}`,
      );
    const diff = await diffOf(values(1), values(2));
    expect(
      Object.values(diff)
        .map((entry) => entry.field_id)
        .sort(),
    ).toEqual(Object.keys(values(0)));
    expect(Object.keys(diff)).toEqual(expect.arrayContaining(names));
  });

  test('a value nested 500 deep is published, and one nested 100,000 deep holds up no other issue', async () => {
    const ids = await world.follow(3);
    for (const [n, id] of ids.entries()) world.issues.edit(id, { [ANY]: `depth ${[1, 500, 100_000][n]}` });
    world.jira.intercept = on(isBulkRead, async (_, proceed) => ({
      body: JSON.stringify((await proceed()).body).replace(
        /(?<="customfield_10001":)"depth (\d+)"/g,
        (_, depth) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`,
      ),
    }));
    expect(brief(await world.poll())).toEqual([`updated ${ids[0]}`, `updated ${ids[1]}`]);
    expect(world.metric('StuckIssues').at(-1)).toBe(1);
  });

  test('any JSON in any field gives one event, with an entry only where the value differs', async () => {
    const key = fc.oneof(
      fc.string(),
      fc.constantFrom(
        ...'__proto__ toString id key name value child self type votes displayName outwardIssue ongoingCycle comments'.split(
          ' ',
        ),
      ),
    );
    const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\ud800', 'a\udc00', '\u0000'));
    const value = fc.anything({
      key,
      values: [text, fc.integer(), fc.boolean(), fc.constant(null)],
      maxDepth: 4,
      maxKeys: 4,
    });
    const fields = fc.record(
      Object.fromEntries(
        [ANY, SPRINT, 'status', 'creator', 'parent', 'issuelinks', 'comment'].map((id) => [id, value]),
      ),
    );
    const cases = fc
      .sample(fc.tuple(fields, fields), { seed: 1, numRuns: 300 })
      .map(([before, after], n) => [before, n % 3 ? after : before]);

    world.deploy({ jql: '' });
    const ids = cases.flatMap(([before]) => world.seed(1, before));
    expect(await world.poll()).toHaveLength(300);
    for (const [n, id] of ids.entries()) {
      world.issues.drift(id, cases[n][1]);
      world.issues.edit(id, { summary: '\ud800' });
    }
    const events = await world.poll();
    expect(events).toHaveLength(300);
    for (const { data } of events) {
      const [before, after] = cases[ids.indexOf(data.issue_id)];
      expect(data.diff.Summary.after).toBe('\ud800');
      expect(JSON.stringify(data.full_issue.fields.parent)).toBe(JSON.stringify(after.parent));
      for (const id of data.changed_fields.filter((each) => each !== 'summary'))
        expect(before[id]).not.toEqual(after[id]);
      if (typeof after[ANY] === 'number' && before[ANY] !== after[ANY]) expect(data.changed_fields).toContain(ANY);
    }
  });
});
