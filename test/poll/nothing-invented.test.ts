import { DAY, HOUR, jiraTime, MINUTE } from '../../lambda/time';
import { TOKEN } from '../../simulator/jira';
import { project, RESOLVED, user } from '../../simulator/jira/values';
import { advance } from '../support/clock';
import { useWorld } from '../support/use-world';
import { brief, isBulkRead, isListing, KINDS, on, type World } from '../support/world';

let world: World;
const EMPTY = { issues: [], total: 0, isLast: true };

const archived = (version) => ({
  ...version,
  fields: { ...version.fields, archiveddate: '2030-01-01' },
  indexedAt: Date.now(),
});

async function expectFailureAndSilence(message) {
  await expect(world.poll()).rejects.toThrow(message);
  expect(world.take()).toEqual([]);
}

describe.each(KINDS)('nothing is invented on %s', (kind) => {
  useWorld(kind, (started) => (world = started));

  test('8: a token that expires before any request of a poll removes nothing', async () => {
    const [resolved] = await world.follow(50);
    world.issues.edit(resolved, RESOLVED);
    for (let lasts = 0; ; lasts++) {
      let requests = 0;
      world.jira.tokens.set(TOKEN, 'me');
      world.jira.intercept = (_, proceed) => {
        if (requests++ === lasts) world.jira.tokens.delete(TOKEN);
        return proceed();
      };
      const events = await world.poll().catch(() => undefined);
      if (events) return expect([lasts > 5, events]).toMatchObject([true, [{ data: { reason: 'no_longer_matches' } }]]);
      expect(world.take()).toEqual([]);
    }
  });

  test('8: an answer marked as anonymous is an authentication error', async () => {
    await world.follow(50);
    world.jira.intercept = on('search', () => ({
      headers: { 'x-seraph-loginreason': 'AUTHENTICATED_FAILED' },
      body: EMPTY,
    }));
    await expectFailureAndSilence(/credentials.*jira-events login/);
  });

  test.each(['project = OTHER', 'project in (PROJ, OTHER)'])(
    '9: a project that vanishes from "%s" removes nothing',
    async (jql) => {
      world.deploy({ jql });
      world.seed(2);
      const [id] = world.seed(1, { project: project('OTHER') });
      await world.poll();
      world.issues.projects.delete('OTHER');
      world.issues.drift(id, { project: project('RENAMED') });
      for (const _ of [1, 2]) await expectFailureAndSilence(/refuses the query.*'OTHER' does not exist.*jql/);
    },
  );

  test.each([
    ['fails', { status: 500 }, /unavailable/],
    ['is gone', { status: 410, body: { errorMessages: ['Removed'] } }, /410/],
    ['is a login page', { body: '<!DOCTYPE html><title>Log in</title>' }, /authentication/],
    ['is cut short', { body: '{"issues":[' }, /not what its API describes/],
    ['has no issues key', { body: {} }, /not what its API describes/],
    [
      'warns of truncation',
      { body: { ...EMPTY, warnings: [{ message: 'Truncated' }], warningMessages: ['Truncated'] } },
      /Truncated/,
    ],
  ])('10: a listing whose second page %s removes nothing', async (_, reply, message) => {
    await world.follow(5);
    world.jira.pageCap = 3;
    world.jira.intercept = on(
      ({ json }) => json.nextPageToken || json.startAt,
      () => reply,
    );
    await expectFailureAndSilence(message);
    world.jira.intercept = undefined;
    expect(await world.poll()).toEqual([]);
  });

  test('10: a short page is not the last one', async () => {
    world.jira.pageCap = 37;
    await world.follow(250);
    expect(await world.poll()).toEqual([]);
  });

  test.each([
    ['leaves', RESOLVED, 'unassigned'],
    ['is edited', { summary: 'New' }, 'updated'],
  ])('11: an issue that %s between two pages takes no other with it', async (_, fields, type) => {
    const [first] = await world.follow(5);
    world.jira.pageCap = 3;
    const isLaterPage = ({ json }) => (json.nextPageToken || json.startAt) && json.fields.includes('updated');
    world.jira.intercept = on(isLaterPage, (_, proceed) => world.issues.edit(first, fields) ?? proceed(), 1);
    expect(brief([...(await world.poll()), ...(await world.poll())])).toEqual([`${type} ${first}`]);
  });

  test('11: an issue on two pages is one event', async () => {
    const [early] = world.seed(1, { assignee: null });
    world.seed(5);
    world.jira.pageCap = 3;
    world.jira.intercept = on(
      ({ json }) => json.startAt || json.nextPageToken,
      (_, proceed) => world.issues.edit(early, { assignee: user('me') }) ?? proceed(),
      1,
    );
    await world.poll();
    await world.poll();
    expect(world.aws.delivered).toHaveLength(6);
  });

  test('11: issues that were created at one instant keep their places between pages', async () => {
    world.jira.pageCap = 3;
    for (let n = 0; n < 20; n++) world.issues.create();
    expect((await world.poll()).filter(({ data }) => data.initial)).toHaveLength(20);
    expect(await world.poll()).toEqual([]);
  });

  test('11: one listing that misses everything removes nothing', async () => {
    await world.follow(3);
    world.jira.intercept = on(isListing, () => ({ body: EMPTY }), 1);
    expect(await world.poll()).toEqual([]);
  });

  test('11: a reindex removes nothing, whenever in a poll it ends, and an edit made during it follows', async () => {
    const ids = await world.follow(3);
    for (let lasts = 0; lasts < 12; lasts++) {
      let requests = 0;
      for (const id of ids) world.issues.unindexed.add(id);
      world.jira.intercept = (_, proceed) => {
        if (requests++ === lasts) world.issues.unindexed.clear();
        return proceed();
      };
      expect(await world.poll()).toEqual([]);
    }
    world.jira.intercept = undefined;
    world.issues.unindexed.add(ids[0]);
    world.issues.edit(ids[0], { summary: 'New' });
    const events = await world.poll();
    world.issues.unindexed.clear();
    expect(brief([...events, ...(await world.poll(HOUR))])).toEqual([`updated ${ids[0]}`]);
  });

  test('11: a departure waits for an index that has lost the issue, 24 hours at most', async () => {
    const [id] = await world.follow(2);
    world.issues.unindexed.add(id);
    world.issues.edit(id, RESOLVED);
    expect([...(await world.poll()), ...(await world.poll(23 * HOUR))]).toEqual([]);
    expect(brief(await world.poll(HOUR))).toEqual([`unassigned ${id}`]);
  });

  test.each([
    ['resolved', (id) => world.issues.edit(id, RESOLVED)],
    ['deleted', (id) => world.issues.delete(id)],
    ['archived', (id) => world.issues.versions.get(id).push(archived(world.issues.current(id)))],
  ])('11: a stale search does not bring back an issue that was %s, within the second or later', async (_, leave) => {
    await world.poll();
    for (const wait of [1, MINUTE]) {
      const id = world.issues.create();
      await world.poll(wait);
      leave(id);
      expect(brief(await world.poll(wait))).toEqual([`unassigned ${id}`]);
      world.jira.nodeLags = [wait + 1];
      expect(await world.poll(0)).toEqual([]);
      world.jira.nodeLags = [0];
    }
  });

  test.each([
    [[5], true],
    [[5, 0], false],
    [[0, 5, 5], false],
  ])('11: nodes behind by %j minutes do not remove an issue that has just arrived', async (lags, isSticky) => {
    const [old] = world.seed(1, { assignee: null });
    await world.follow(1);
    world.issues.edit(old, { assignee: user('me') });
    world.issues.create();
    expect(await world.poll()).toHaveLength(2);
    Object.assign(world.jira, { nodeLags: lags.map((lag) => lag * MINUTE), isSticky });
    for (let polls = 0; polls < 8; polls++) expect(await world.poll(10_000)).toEqual([]);
  });

  test('an edit that takes an issue out between the listing and the read is in the departure, not in an update', async () => {
    const [id] = await world.follow(1);
    world.issues.edit(id, { summary: 'New' });
    world.jira.intercept = on(isBulkRead, (_, proceed) => world.issues.edit(id, RESOLVED) ?? proceed(), 1);
    expect(await world.poll()).toMatchObject([
      { data: { changed_fields: ['summary', 'status', 'resolution'], reason: 'no_longer_matches' } },
    ]);
  });

  test.each([
    ['resolving', (id) => world.issues.edit(id, RESOLVED), MINUTE],
    ['reassigning', (id) => world.issues.edit(id, { assignee: user('ann') }), MINUTE],
    ['deleting', (id) => world.issues.delete(id), MINUTE],
    ['archiving', (id) => world.issues.edit(id, { archiveddate: jiraTime(Date.now()) }), MINUTE],
    ['ageing', () => {}, DAY],
  ])('%s all issues just after they arrived is published by the first poll that sees it', async (_, leave, wait) => {
    world.deploy({ jql: 'assignee = currentUser() AND resolution = Unresolved AND updated > -1d' });
    await world.poll();
    const ids = [1, 2, 3].map(() => world.issues.create());
    await world.poll();
    ids.forEach(leave);
    expect(brief(await world.poll(wait))).toEqual(ids.map((id) => `unassigned ${id}`));
  });

  test.each([-8, -4, 9])('an account at UTC%d sees edits, and a change of zone is none', async (hours) => {
    const [id] = await world.follow(120);
    world.jira.render.utcOffsetHours = hours;
    expect(await world.poll()).toEqual([]);
    world.issues.edit(id, { summary: 'New' });
    expect(await world.poll()).toMatchObject([{ data: { changed_fields: ['summary'] } }]);
    expect(await world.poll()).toEqual([]);
  });
});

describe('paging on cloud', () => {
  useWorld('cloud', (started) => (world = started));
  const rewritePages = (rewrite) => {
    world.jira.pageCap = 2;
    world.jira.intercept = on(isListing, async (request, proceed) => ({
      body: rewrite((await proceed()).body, request),
    }));
  };

  test('10: a page token that repeats removes nothing', async () => {
    await world.follow(5);
    rewritePages((page, { json }) => ({ ...page, nextPageToken: json.nextPageToken ?? page.nextPageToken }));
    await expectFailureAndSilence(/token repeats/);
  });

  test('a last page with neither a token nor isLast ends the listing', async () => {
    rewritePages(({ isLast: _, ...page }) => page);
    expect(await world.follow(5)).toHaveLength(5);
  });

  test('a row without `updated` prompts a read', async () => {
    const [id] = await world.follow(1);
    world.issues.edit(id, { summary: 'New' });
    rewritePages((page) => ({ ...page, issues: [{ id }] }));
    expect(brief(await world.poll())).toEqual([`updated ${id}`]);
  });

  test('more changes than there is time to list are found by a sweep', async () => {
    const ids = await world.follow(250);
    for (const id of ids) world.issues.edit(id, { summary: 'New' });
    world.jira.intercept = on(
      ({ json }) => json.jql?.includes('updated >='),
      (_, proceed) => advance(80_000) ?? proceed(),
    );
    expect(await world.poll()).toHaveLength(250);
  });
});

describe('paging on data-center', () => {
  useWorld('data-center', (started) => (world = started));

  test('a first run misses no row that slides past between pages', async () => {
    const ids = world.seed(12);
    world.jira.pageCap = 5;
    world.jira.intercept = on(
      ({ json }) => json.startAt,
      (_, proceed) => ids.slice(0, 3).map((id) => world.issues.delete(id)) && proceed(),
      1,
    );
    expect(brief((await world.poll()).filter(({ data }) => data.initial))).toEqual(
      ids.slice(3).map((id) => `assigned ${id}`),
    );
  });

  test('the listing goes on past the window of 10,000', async () => {
    world.seed(10_500);
    world.jira.intercept = on(isBulkRead, (_, proceed) => advance(70_000) ?? proceed());
    await world.poll();
    const { events, outstanding } = world.logs.find((line) => line.message === 'Polled');
    expect(events + outstanding).toBe(10_500);
  });

  test('10: a window that cannot advance fails loudly', async () => {
    for (let n = 0; n < 10_500; n++) world.issues.create();
    await expectFailureAndSilence(/incomplete.*cannot advance/);
  });

  test('11: two nodes that answer in turn do not remove an issue that has just arrived and been edited', async () => {
    const [id] = world.seed(1, { assignee: null });
    await world.follow(1);
    world.issues.edit(id, { assignee: user('me') });
    await world.poll();
    world.issues.edit(id, { summary: 'Still mine' });
    let searches = 0;
    world.jira.intercept = on('search', (_, proceed) => {
      world.jira.nodeLags = [searches++ % 2 ? 0 : 5 * MINUTE];
      return proceed();
    });
    expect(brief(await world.poll())).not.toContain(`unassigned ${id}`);
  });

  test('a version that refuses a deleted id even without validation still gives the departures', async () => {
    const [deleted, resolved] = await world.follow(3);
    world.issues.delete(deleted);
    world.issues.edit(resolved, RESOLVED);
    world.jira.intercept = on('search', ({ json }, proceed) => delete json.validateQuery && proceed());
    expect(brief(await world.poll())).toEqual([`unassigned ${deleted}`, `unassigned ${resolved}`]);
  });

  test("a proxy's 404 page is no proof that an issue is gone", async () => {
    const [id] = await world.follow(2);
    world.issues.unindexed.add(id);
    world.jira.intercept = on('issue/', () => ({ status: 404, body: '<h1>Not Found</h1>' }));
    expect(await world.poll()).toEqual([]);
  });
});
