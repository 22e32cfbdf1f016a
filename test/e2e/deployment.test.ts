import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ListQueuesCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { wholeEvent } from '../../events';
import { JiraSimulator, TOKEN } from '../../simulator/jira';
import { priority, RESOLVED, status } from '../../simulator/jira/values';
import { LambdaProcess } from '../../simulator/lambda';
import { emptyFolder, ROOT, startNode, writeConfig } from '../support/project';
import { invokeUnderRic } from './runtime-api';

const FUNCTION = 'SourcesmyjiraPoller053B8F1D';
const hasMoto = spawnSync('python3', ['-c', 'import moto.server']).status === 0;
const ric = process.env.JIRA_EVENTS_RIC;
if (!hasMoto) process.stderr.write('SKIPPED: the deployment, because moto cannot start.\n');
if (!ric)
  process.stderr.write("SKIPPED: the poll under Lambda's runtime client, because JIRA_EVENTS_RIC is not set.\n");

// Each test goes on from the one before.
(hasMoto ? describe : describe.skip)('deployed to moto', () => {
  const [cwd, output] = [emptyFolder(), emptyFolder()];
  const jira = new JiraSimulator('data-center');
  const { issues } = jira;
  let [moto, config] = [];

  const cli = (...args) =>
    startNode([join(ROOT, 'dist/cli.js'), ...args], { cwd, env: { JIRA_API_TOKEN: TOKEN } }).done;
  const statusOf = async () => {
    const { code, stdout } = await cli('status', 'my_jira', '--json');
    return { code, ...JSON.parse(stdout).sources[0] };
  };
  const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

  async function cdk(...args) {
    const options = [
      '--no-notices',
      '--no-lookups',
      '-c',
      `config=${config}`,
      '--output',
      output,
      '--app',
      'node --import tsx test/e2e/rules-app.ts',
    ];
    const { code, stderr } = await startNode([join(ROOT, 'node_modules/aws-cdk/bin/cdk'), ...args, ...options]).done;
    expect([code, stderr]).toEqual([0, expect.anything()]);
  }

  /** What SAM runs: the asset that the template names, with the file's values for the variables that it declares. */
  function asSamWould() {
    const { Properties, Metadata } = readJson(output, 'JiraEvents.template.json').Resources[FUNCTION];
    const values = readJson(cwd, 'sam-env.json')[FUNCTION];
    expect([Metadata['aws:asset:property'], Object.keys(values).sort()]).toEqual([
      'Code',
      Object.keys(Properties.Environment.Variables).sort(),
    ]);
    const aws = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith('AWS_')));
    return {
      asset: join(output, Metadata['aws:asset:path']),
      handler: Properties.Handler,
      environment: { ...aws, ...values },
    };
  }

  async function poll() {
    const { asset, environment } = asSamWould();
    const lambda = new LambdaProcess(join(asset, 'index.js'), environment);
    return (await lambda.invoke().finally(() => lambda.stop())).error;
  }

  /** The details that have reached each queue since the last call. */
  async function received() {
    const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
    const byQueue = {};
    for (const QueueUrl of (await sqs.send(new ListQueuesCommand({}))).QueueUrls) {
      const { Messages } = await sqs.send(
        new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 3600 }),
      );
      if (Messages?.length) byQueue[QueueUrl.split('/').at(-1)] = Messages.map(({ Body }) => JSON.parse(Body).detail);
    }
    return byQueue;
  }

  beforeAll(async () => {
    moto = spawn('python3', ['-u', join(__dirname, 'start_moto.py')], {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    const port = await new Promise((resolve, reject) => {
      moto.stderr.on('data', (text) => /Running on/.test(text) && resolve(/127\.0\.0\.1:(\d+)/.exec(text)[1]));
      moto.on('exit', reject);
    });
    // The CDK needs the name rather than the address.
    Object.assign(process.env, { AWS_ENDPOINT_URL: `http://localhost:${port}`, CDK_S3_FORCE_PATH_STYLE: '1' });
    await jira.start();
    config = writeConfig({ sources: { my_jira: { url: jira.url }, other: { url: jira.url, enabled: false } } }, cwd);
    await cdk('bootstrap');
    await cdk('deploy', '--require-approval', 'never');
  });

  afterAll(async () => {
    moto?.kill();
    await jira.stop();
  });

  test('status finds both sources, and the one that should have polled is unhealthy', async () => {
    const { code, stdout } = await cli('status', '--stack', 'JiraEvents');
    expect([code, stdout]).toEqual([1, expect.stringMatching(/my_jira: UNHEALTHY, no poll has succeeded yet/)]);
    expect(stdout).toMatch(/other: healthy\n +schedule +stopped/);
    expect(await cli('status', '--stack', 'Nope')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/stack Nope.*--stack/),
    });
  });

  test('sam-env refuses a source whose schedule is running, unless told --live', async () => {
    expect(await cli('sam-env', 'my_jira')).toMatchObject({ code: 1, stderr: expect.stringContaining('--live') });
    expect((await cli('sam-env', 'other')).code).toBe(0);
    expect((await cli('sam-env', 'my_jira', '--live')).stdout).toContain(
      `sam local invoke ${FUNCTION} -t cdk.out/JiraEvents.template.json`,
    );
  });

  test('before login a poll fails, and status has the remedy', async () => {
    expect(await poll()).toContain('jira-events login my_jira');
    expect(await statusOf()).toMatchObject({
      code: 1,
      last_error: { message: expect.stringContaining('jira-events login') },
    });
    expect((await cli('login', 'my_jira')).stdout).toContain('Created the secret');
    expect((await cli('login', 'my_jira', '--stack', 'JiraEvents')).stdout).toContain('already stored');
  });

  const [id, byPerson] = ['10001', 'docs-not-changed-by-my-bot'];
  test.each([
    ['the first run', () => issues.create(), ['assigned', byPerson]],
    ['a later arrival', () => issues.create(), ['assigned', byPerson, 'docs-skip-the-first-run']],
    [
      'a start',
      () => issues.edit(id, { status: status('In Progress') }),
      ['updated', 'moved', 'started', byPerson, 'docs-jira-events'],
    ],
    [
      'a raised priority',
      () => issues.edit(id, { priority: priority('High') }),
      ['updated', 'priority', byPerson, 'docs-priority-raised'],
    ],
    ['a lowered priority', () => issues.edit(id, { priority: priority('Low') }), ['updated', 'priority', byPerson]],
    ["a bot's comment", () => issues.comment(id, 'Hello', { by: 'bot' }), ['updated', 'docs-new-comment']],
    ['an edited comment', () => issues.editComment(id, issues.current(id).comment[0].id, 'Hi'), ['updated', byPerson]],
    ['a huge comment', () => issues.comment(id, 'x'.repeat(300_000)), ['updated', byPerson, 'docs-new-comment']],
    [
      'an estimate',
      () => issues.edit(id, { customfield_10001: 3 }),
      ['updated', byPerson, 'docs-a-custom-field-changed'],
    ],
    [
      'a move to Done',
      () => issues.edit(id, RESOLVED),
      ['unassigned', 'moved', 'done', byPerson, 'docs-status-reaches-done'],
    ],
    ['a deletion', () => issues.delete('10002'), ['unassigned', byPerson]],
  ])('%s reaches the right queues once, and no others', async (_, happen, queues) => {
    happen();
    expect(await poll()).toBeUndefined();
    expect(
      Object.entries(await received())
        .flatMap(([queue, events]) => events.map(() => queue))
        .sort(),
    ).toEqual(queues.sort());
  });

  test('a large event arrives trimmed, and wholeEvent gives the rest', async () => {
    const description = 'x'.repeat(500_000);
    issues.create({ description });
    await poll();
    const [detail] = (await received()).assigned;
    expect(detail.data.truncated).toEqual(['full_issue']);
    expect((await wholeEvent(detail)).data.full_issue.fields.description === description).toBe(true);
    expect(await statusOf()).toMatchObject({
      code: 0,
      healthy: true,
      issues_followed: 1,
      work_outstanding: 0,
      last_error: null,
    });
  });

  test('resync announces the followed issue again', async () => {
    expect((await cli('resync', 'my_jira')).code).toBe(0);
    await poll();
    expect((await received()).assigned).toMatchObject([{ data: { issue_id: '10003', initial: true } }]);
  });

  (ric ? test : test.skip)("the asset polls under Lambda's own runtime client on Node.js 24", async () => {
    issues.create();
    const { asset, handler, environment } = asSamWould();
    expect(await invokeUnderRic(ric, asset, handler, environment)).toEqual({ operation: 'response', body: 'null' });
    expect((await received()).assigned).toMatchObject([{ data: { issue_id: '10004' } }]);
  });
});
