import { RESOLVED } from '../../simulator/jira/values';
import format1 from '../fixtures/state-format-1.json';
import { setTime } from '../support/clock';
import { useWorld } from '../support/use-world';
import type { World } from '../support/world';

let world: World;
useWorld('cloud', (started) => (world = started));

/**
 * A sample is a table as a release left it, beside the issues as Jira then had them. It is never written again: a new
 * format gets a new sample. In this one 10001 is followed, 10002 has left, 10003 has an update in the outbox, and the
 * first run still owes 10004.
 */
async function restore({ time, items, versions }) {
  setTime(time);
  for (const version of versions) world.issues.versions.set(version.id, [version]);
  world.issues.nextId = 100;
  for (const Item of items) await world.aws.dynamoDb.call('PutItem', { TableName: 'table', Item });
}

test('state of format 1 opens whole', async () => {
  await restore(format1);
  world.issues.edit('10001', { summary: 'Changed since' });
  const events = await world.poll();
  expect(world.aws.delivered[0].Detail).toBe(format1.eventInOutbox);
  expect(events.slice(1)).toMatchObject([
    {
      data: {
        issue_id: '10001',
        changed_fields: ['summary'],
        diff: { Summary: { before: 'Stored' } },
        changelog: [{ id: '100' }],
      },
    },
    { data: { issue_id: '10004', initial: true } },
  ]);

  world.issues.edit('10002', { resolution: null });
  world.issues.edit('10003', RESOLVED);
  expect(await world.poll()).toMatchObject([
    { data: { issue_id: '10003', last_known_state: { fields: { summary: 'Refused' } } } },
    { data: { issue_id: '10002', initial: false } },
  ]);
});

test('state of a later format is refused, and left as it is', async () => {
  const items = format1.items.map((item) => (item.stateFormat ? { ...item, stateFormat: { N: '2' } } : item));
  await restore({ ...format1, items });
  await expect(world.poll()).rejects.toThrow(/format 2.*reads format 1/);
  expect(world.aws.operations).toEqual(['UpdateItem']);
});
