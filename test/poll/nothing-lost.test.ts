import { DAY, HOUR, jiraTime, MINUTE, SECOND } from '../../lambda/time';
import { awsError } from '../../simulator/aws';
import { RESOLVED } from '../../simulator/jira/values';
import { advance } from '../support/clock';
import { crashAt, halfProcessed, replyLost } from '../support/faults';
import { useWorld } from '../support/use-world';
import { brief, isBulkRead, isListing, KINDS, on, TIMEOUT, type World } from '../support/world';

describe.each(KINDS)('nothing is lost on %s', (kind) => {
  let world: World;
  useWorld(kind, (started) => (world = started));

  test('1: an event whose delivery is in doubt is repeated with the same bytes, though the issue changed again', async () => {
    const [id] = await world.follow(1);
    world.issues.edit(id, { summary: 'First' });
    world.aws.intercept = on('PutEvents', replyLost);
    await expect(world.poll()).rejects.toThrow(/publish/);
    world.aws.intercept = undefined;
    world.issues.edit(id, { summary: 'Second' });
    world.coldStart();
    expect((await world.poll()).map(({ data }) => data.diff.Summary)).toMatchObject([
      { before: 'An issue', after: 'First' },
      { before: 'First', after: 'Second' },
    ]);
  });

  test('2: of two overlapping invocations one polls, and the other returns at once and claims no success', async () => {
    world.seed(3);
    const second = jest.fn((_, proceed) => world.invoke({ handler: world.newInstance() }).then(proceed));
    world.jira.intercept = on(isBulkRead, second, 1);
    await world.poll();
    expect(second).toHaveBeenCalled();
    expect(world.aws.delivered).toHaveLength(3);
    expect(world.metric('PollSucceeded')).toEqual([1]);
  });

  test('2: a dead holder blocks for its timeout and a minute', async () => {
    world.seed(1);
    await crashAt(world, 0, 'after');
    expect(await world.poll(TIMEOUT + MINUTE - 1)).toEqual([]);
    expect(await world.poll(1)).toHaveLength(1);
  });

  test('2: a holder that was suspended past its lease writes nothing', async () => {
    world.seed(1);
    const takeOver = async (_, proceed) => {
      advance(TIMEOUT + MINUTE);
      await world.invoke({ handler: world.newInstance() });
      return proceed();
    };
    world.jira.intercept = on(isBulkRead, takeOver, 1);
    await expect(world.poll()).rejects.toThrow(/lease|time/);
    expect(world.aws.delivered).toHaveLength(1);
  });

  test('2: a warm function notices that another has polled in between', async () => {
    const [id] = await world.follow(1);
    world.issues.edit(id, RESOLVED);
    await world.invoke({ handler: world.newInstance() });
    expect(brief(await world.poll())).toEqual([`unassigned ${id}`]);
    expect(world.aws.delivered).toHaveLength(2);
  });

  test.each([
    [
      'entries fail inside a 200',
      (aws, left = 15) => (aws.refuse = () => (left-- > 0 ? 'ThrottlingException' : undefined)),
    ],
    ['batch items are unprocessed', (aws) => (aws.intercept = halfProcessed)],
    ['DynamoDB throttles', (aws) => (aws.intercept = on('Batch', () => awsError('ThrottlingException'), 1))],
    ["the lease's reply is lost", (aws) => (aws.intercept = on('UpdateItem', replyLost, 1))],
    ["a write's reply is lost", (aws) => (aws.intercept = on('BatchWriteItem', replyLost, 2))],
  ])('3: every event arrives in the same poll when %s', async (_, misbehave) => {
    const ids = await world.follow(30);
    for (const id of ids) world.issues.edit(id, { summary: 'New' });
    misbehave(world.aws);
    expect(await world.poll()).toHaveLength(30);
    world.coldStart();
    expect(await world.poll()).toEqual([]);
  });

  test.each(['DescribeEventBus', 'PutEvents'])(
    '3: a bus that vanishes before %s fails the poll and loses nothing',
    async (call) => {
      world.seed(2);
      world.aws.intercept = on(call, (_, proceed) => world.aws.buses.delete('bus') && proceed(), 1);
      await expect(world.poll()).rejects.toThrow(/find the event bus bus.*event_bus/);
      world.aws.buses.add('bus');
      expect(await world.poll()).toHaveLength(2);
    },
  );

  test('3: a bus that refuses everything fails the poll and loses nothing', async () => {
    world.seed(3);
    world.aws.refuse = () => 'InternalFailure';
    await expect(world.poll()).rejects.toThrow(/bus refuses/);
    world.aws.refuse = undefined;
    expect(await world.poll()).toHaveLength(3);
  });

  test('4: a change ten minutes late comes within a poll of appearing, though later ones came first', async () => {
    const [late, prompt] = await world.follow(120);
    world.issues.edit(late, { summary: 'Late' }, { lag: 10 * MINUTE });
    const created = world.issues.create({}, { lag: 10 * MINUTE });
    world.issues.edit(prompt, { summary: 'Prompt' });
    expect(brief(await world.poll())).toEqual([`updated ${prompt}`]);
    expect(await world.poll(9 * MINUTE - 1)).toEqual([]);
    expect(brief(await world.poll())).toEqual([`assigned ${created}`, `updated ${late}`]);
  });

  test('4: a change however late comes within a day', async () => {
    const [id] = await world.follow(120);
    world.issues.edit(id, { summary: 'Late' }, { lag: 3 * HOUR });
    expect(await world.poll(2 * HOUR)).toEqual([]);
    expect(brief(await world.poll(DAY - 2 * HOUR))).toEqual([`updated ${id}`]);
  });

  test('4: an older read never replaces a newer snapshot', async () => {
    const [id] = await world.follow(1);
    let old: unknown;
    world.jira.intercept = on(isBulkRead, async (_, proceed) => (old = await proceed()));
    for (const summary of ['One', 'Two']) {
      world.issues.edit(id, { summary });
      await world.poll();
      world.jira.intercept = undefined;
    }
    world.issues.edit(id, { summary: 'Three' });
    world.jira.intercept = on(isBulkRead, () => old, 1);
    expect(await world.poll()).toEqual([]);
    expect((await world.poll())[0].data.diff.Summary).toMatchObject({ before: 'Two', after: 'Three' });
  });

  test.each([
    [0, MINUTE],
    [5 * MINUTE, 5 * MINUTE],
    [HOUR, DAY],
  ])('5: two edits in one second are two events, the second %d ms late', async (lag, within) => {
    const [id] = await world.follow(1);
    advance(SECOND - (Date.now() % SECOND));
    const second = Date.now();
    world.issues.edit(id, { summary: 'One' });
    const [one] = await world.poll(100);
    world.issues.edit(id, { summary: 'Two' }, { lag });
    const events = [...(await world.poll(lag / 2)), ...(await world.poll(within - lag / 2))];
    expect(events).toMatchObject([{ data: { diff: { Summary: { before: 'One', after: 'Two' } } } }]);
    expect(one.event_id).toBe(`jira-PROJ-1-${jiraTime(second)}`);
    expect(events[0].event_id).toBe(
      kind === 'cloud' ? `jira-PROJ-1-${jiraTime(second + 100)}` : `${one.event_id}-${events[0].sequence}`,
    );
  });

  describe('6: a first run too large for one invocation', () => {
    const slowly = (_, proceed) => {
      advance(70 * SECOND);
      return proceed();
    };
    let ids: string[];
    beforeEach(() => {
      ids = world.seed(600);
      world.jira.intercept = on(isBulkRead, slowly, 4);
    });

    test('stops cleanly and goes on, changes first, with initial on exactly what matched at the start', async () => {
      const first = await world.poll();
      expect(first).toHaveLength(400);
      expect(world.logs.find((line) => line.message === 'Polled').outstanding).toBe(200);
      world.issues.edit(ids[0], { summary: 'New' });
      const [created] = world.seed(1);
      world.issues.delete(ids[599]);
      world.coldStart();

      const [update, arrival, ...rest] = await world.poll();
      expect(brief([update, arrival])).toEqual([`assigned ${created}`, `updated ${ids[0]}`]);
      expect(arrival.data.initial).toBe(false);
      expect(brief([...first, ...rest].filter(({ data }) => data.initial))).toEqual(
        ids.slice(0, 599).map((id) => `assigned ${id}`),
      );
    });

    test('skips exactly what matched at the start, even through a reindex', async () => {
      world.deploy({ firstRun: 'skip' });
      expect(await world.poll()).toEqual([]);
      for (const id of ids.slice(590)) world.issues.unindexed.add(id);
      const [created] = world.seed(1);
      expect(brief(await world.poll())).toEqual([`assigned ${created}`]);
      world.issues.unindexed.clear();
      world.coldStart();
      expect(await world.poll()).toEqual([]);
    });
  });

  const mentions = (id) => (request) => isBulkRead(request) && JSON.stringify(request.json).includes(id);
  const isDirect =
    (id) =>
    ({ path }) =>
      path.endsWith(`/issue/${id}`);
  const failReads = (id, inBulk) => {
    const direct = on(isDirect(id), () => ({ status: 500 }));
    world.jira.intercept = (request, proceed) => (mentions(id)(request) ? inBulk(proceed) : direct(request, proceed));
  };
  const altered = (id, alter) => async (proceed) => {
    const reply = await proceed();
    alter(
      reply.body,
      reply.body.issues.findIndex((issue) => issue.id === id),
    );
    return reply;
  };
  const troubles = {
    'fails every read that includes it': (id) => failReads(id, () => ({ status: 500 })),
    'comes without `updated`': (id) =>
      failReads(
        id,
        altered(id, ({ issues }, at) => delete issues[at].fields.updated),
      ),
    'is refused by the bus': (id) =>
      (world.aws.refuse = ({ Detail }) => (Detail.includes(`"${id}"`) ? 'MalformedDetail' : undefined)),
    'fails the whole PutEvents call': (id) => {
      const holdsIt = ({ operation, bytes }) => operation === 'PutEvents' && bytes.includes(`\\"${id}\\"`);
      world.aws.intercept = on(holdsIt, () => awsError('ValidationException'));
    },
    ...(kind === 'cloud' && {
      'is in issueErrors': (id) =>
        failReads(
          id,
          altered(
            id,
            (body, at) => body.issues.splice(at, 1) && body.issueErrors.push({ id, errorMessage: 'Try again' }),
          ),
        ),
    }),
  };

  describe.each(['an update', 'a departure'])('7: %s of an issue that', (change) => {
    test.each(Object.keys(troubles))('%s is stuck alone, named, and tried by every poll', async (trouble) => {
      const [bad, ...good] = (await world.follow(120)).slice(0, 3);
      for (const id of [bad, ...good]) world.issues.edit(id, change === 'an update' ? { summary: 'New' } : RESOLVED);
      const type = change === 'an update' ? 'updated' : 'unassigned';
      troubles[trouble](bad);
      expect(brief(await world.poll())).toEqual(good.map((id) => `${type} ${id}`));
      expect(await world.poll(HOUR)).toEqual([]);
      expect(world.logs.filter((line) => line.issue_id === bad)).toHaveLength(2);

      world.jira.intercept = world.aws.intercept = world.aws.refuse = undefined;
      expect(brief(await world.poll(HOUR))).toEqual([`${type} ${bad}`]);
      expect(world.metric('StuckIssues')).toEqual([0, 1, 1, 0]);
    });
  });

  test('7: what happens to an issue behind a refused event follows it, in order', async () => {
    const [id] = await world.follow(120);
    troubles['is refused by the bus'](id);
    for (const summary of ['One', 'Two']) {
      world.issues.edit(id, { summary });
      expect([...(await world.poll()), ...(await world.poll(HOUR))]).toEqual([]);
    }
    world.aws.refuse = undefined;
    expect((await world.poll(HOUR)).map(({ data }) => data.summary)).toEqual(['One', 'Two']);
  });
});

describe.each(KINDS)('slow and awkward issues on %s', (kind) => {
  let world: World;
  useWorld(kind, (started) => (world = started));
  const withLongThread = (id) =>
    Array.from({ length: 21 }, () => world.issues.logWork(id, 60, { at: Date.now() - DAY }));

  test('6: issues that each take a request are committed as they are read, so a slow Jira is caught up with', async () => {
    world.seed(200).forEach(withLongThread);
    world.jira.intercept = on('issue/{id}/worklog', (_, proceed) => advance(3 * SECOND) ?? proceed());
    const counts = [(await world.poll()).length, (await world.poll()).length, (await world.poll()).length];
    expect([counts[0] < 200, counts[0] + counts[1] + counts[2]]).toEqual([true, 200]);
  });

  test('7: an issue whose thread hangs is stuck alone', async () => {
    const [bad, good] = await world.follow(2);
    withLongThread(bad);
    for (const id of [bad, good]) world.issues.edit(id, { summary: 'New' });
    world.jira.intercept = on('issue/{id}/worklog', () => advance(30 * SECOND) ?? 'reset');
    expect(brief(await world.poll())).toEqual([`updated ${good}`]);
    expect(world.metric('StuckIssues').at(-1)).toBe(1);
  });

  test('7: two bad issues are stuck, and no outage', async () => {
    world.seed(2).forEach(withLongThread);
    world.jira.intercept = on('issue/{id}/worklog', () => ({ status: 500 }));
    await world.poll();
    expect(world.metric('StuckIssues')).toEqual([2]);
  });

  test('a read that stays stale for over an hour counts as stuck', async () => {
    const [id] = world.seed(1);
    let old: unknown;
    world.jira.intercept = on(isBulkRead, async (_, proceed) => (old ??= await proceed()));
    await world.poll();
    world.issues.edit(id, { summary: 'New' });
    for (const wait of [MINUTE, 2 * HOUR]) await world.poll(wait);
    expect(world.metric('StuckIssues')).toEqual([0, 0, 1]);
  });

  test("an app's field that differs on every read neither causes events nor holds them back", async () => {
    let reads = 0;
    world.jira.intercept = async (_, proceed) => {
      const reply = await proceed();
      for (const { fields } of reply.body.issues ?? [reply.body])
        if (fields?.summary) fields.customfield_10001 = reads++;
      return reply;
    };
    const id = world.issues.create();
    await world.poll(1);
    world.issues.edit(id, { summary: 'New' });
    expect([...(await world.poll()), ...(await world.poll()), ...(await world.poll())]).toHaveLength(1);
    world.issues.hidden.add(id);
    await world.poll();
    world.issues.hidden.clear();
    expect(brief(await world.poll())).toEqual([`assigned ${id}`]);
  });

  test('the second of two edits in one second is found though its history came with the first', async () => {
    const [id] = await world.follow(1);
    world.issues.edit(id, { summary: 'New' });
    world.issues.edit(id, { customfield_10001: 5 }, { lag: 90 * SECOND });
    const events = [...(await world.poll()), ...(await world.poll())];
    expect(events.flatMap(({ data }) => data.changed_fields)).toEqual(['summary', 'customfield_10001']);
  });

  test('history that is ahead of the index waits for its own event', async () => {
    const [id] = await world.follow(1);
    world.issues.edit(id, { summary: 'New' }, { by: 'ann' });
    advance(5 * SECOND);
    world.issues.edit(id, RESOLVED, { by: 'bot', lag: 90 * SECOND });
    const events = [...(await world.poll()), ...(await world.poll())];
    expect(events.at(-1).data).toMatchObject({
      reason: 'no_longer_matches',
      actors: expect.arrayContaining(['id-bot']),
    });
  });

  test('history that a bulk read cuts short is fetched whole', async () => {
    const [id] = await world.follow(1);
    world.jira.intercept = on(isBulkRead, async (_, proceed) => {
      const reply = await proceed();
      reply.body.issues[0].changelog.histories.length = 1;
      return reply;
    });
    for (const summary of ['One', 'Two', 'An issue']) world.issues.edit(id, { summary });
    expect((await world.poll())[0].data.changelog).toHaveLength(3);
  });

  test('an issue that was lost and that only a direct question finds again is read', async () => {
    const [id] = await world.follow(2);
    world.jira.intercept = on(
      ({ json }) => json.jql && !json.jql.includes('10002'),
      async (_, proceed) => {
        const { body } = await proceed();
        return { body: { ...body, issues: body.issues.filter((issue) => issue.id !== id), total: 0 } };
      },
    );
    await world.poll();
    const hideFromListings = world.jira.intercept;
    world.jira.intercept = on(isListing, hideFromListings);
    world.issues.edit(id, { summary: 'New' });
    expect(brief(await world.poll())).toEqual([`updated ${id}`]);
  });
});
