import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { loadConfig } from '../../lib/config';
import { AwsSimulator } from '../../simulator/aws';
import { CLOUD_ID, EMAIL, JiraSimulator, OAUTH_CLIENT, TOKEN } from '../../simulator/jira';
import { selfSigned } from '../support/certificate';
import { emptyFolder, ROOT, startNode, writeConfig } from '../support/project';

let [cwd, jira, aws, env] = [];

const start = (args, input) => startNode([join(ROOT, 'dist/cli.js'), ...args], { cwd, env, input });
async function run(args, input) {
  const result = await start(args, input).done;
  expect(result.stdout + result.stderr).not.toMatch(new RegExp(`^\\s+at |${TOKEN}`, 'm'));
  return result;
}
const configure = (source = {}) => writeConfig({ sources: { a: { url: jira.url, ...source } } }, cwd);
const eventsOf = ({ stdout }) =>
  stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

function useSite(kind) {
  beforeEach(async () => {
    [cwd, jira, aws] = [emptyFolder(), await new JiraSimulator(kind).start(), await new AwsSimulator().start()];
    env = { ...aws.environment, ATLASSIAN_STAND_IN: jira.origin, JIRA_EMAIL: EMAIL, JIRA_API_TOKEN: TOKEN };
    jira.issues.create({ summary: 'First' });
  });
  afterEach(() => Promise.all([jira.stop(), aws.stop()]));
}

describe.each(['cloud', 'data-center'])('on %s', (kind) => {
  useSite(kind);

  test('check reports on the site, the account and the query, without AWS', async () => {
    configure({ project: 'PROJ', jql: 'status = "To Do" ORDER BY rank', ignored_fields: ['story points', 'Nope'] });
    const { code, stdout } = await run(['check', '--json']);
    expect([code, aws.operations]).toEqual([0, []]);
    expect(JSON.parse(stdout).sources).toMatchObject([
      {
        kind: kind === 'cloud' ? 'Cloud' : 'Data Center',
        account: { name: 'Me' },
        jql: 'project = "PROJ" AND (status = "To Do")',
        matching_issues: 1,
        first_run_events: 1,
        unknown_ignored_fields: ['Nope'],
        requests_per_idle_poll: kind === 'cloud' ? 3 : 2,
      },
    ]);
  });

  test.each([
    ['token', () => ({ api_token: 'wrong' }), /refuses the credentials/],
    ['url', () => ({ url: `${jira.url}/wrong` }), /404.*context path/],
    ['query', () => ({ project: 'NOPE' }), /'NOPE' does not exist/],
    ['variable', () => ({ api_token: '${NOT_SET}' }), /NOT_SET is not set/],
  ])('check explains a wrong %s', async (_, source, message) => {
    configure(source());
    expect(await run(['check'])).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });

  test('login creates the secret, knows when it is unchanged, updates it, and stores nothing that Jira refuses', async () => {
    configure();
    const stored = () => JSON.parse(aws.secrets.get('jira-events/a'));
    expect((await run(['login'])).stdout).toMatch(
      /from the environment.*JIRA_API_TOKEN.* as Me.*Created the secret jira-events\/a/s,
    );
    expect(stored()).toEqual(jira.credentials);
    expect((await run(['login', 'a'])).stdout).toMatch(/already stored/);

    jira.tokens.set('typed', 'me');
    expect((await run(['login', '--prompt'], 'typed\n')).stdout).toMatch(/the prompt.*Updated/s);
    expect((await run(['login', '--prompt'], 'wrong\n')).code).toBe(1);
    expect(stored().api_token).toBe('typed');
  });

  test('watch prints one JSON event a line in a pipe, and keeps its state between runs', async () => {
    configure();
    expect(eventsOf(await run(['watch', '--once']))).toMatchObject([{ event_type: 'jira.task_assigned', source: 'a' }]);
    jira.issues.edit('10001', { summary: 'Second' });
    expect(eventsOf(await run(['watch', '--once']))).toMatchObject([
      { data: { diff: { Summary: { before: 'First' } } } },
    ]);
    await run(['resync', 'a', '--local']);
    expect(eventsOf(await run(['watch', '--once']))).toMatchObject([{ data: { initial: true, summary: 'Second' } }]);
    expect(aws.operations).toEqual([]);
  });
});

describe('the command line', () => {
  useSite('cloud');

  async function watchUntilFirstEvent() {
    const watching = start(['watch']);
    await once(watching.child.stdout, 'data');
    return watching;
  }

  test('each command has help, and misuse exits with 2', async () => {
    for (const command of ['init', 'check', 'login', 'watch', 'status', 'resync', 'sam-env']) {
      expect(await run([command, '--help'])).toMatchObject({ code: 0, stdout: expect.stringContaining('--config') });
    }
    expect(await run(['watch'])).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('There is no config.yaml'),
    });
    expect((await run(['chek'])).code).toBe(2);
    configure();
    expect(await run(['check', 'b'])).toMatchObject({ code: 2, stderr: expect.stringContaining('Name one of: a') });
  });

  test('npm start without a config says so and plays the story', async () => {
    const { code, stdout } = await run(['start']);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /no config\.yaml.*assigned.*Status: To Do → In Progress.*Comment: \+ Ann.*No event.*unassigned.*→ Done/s,
    );
  });

  test('init takes answers, writes no token and overwrites nothing', async () => {
    writeFileSync(join(cwd, 'cdk.json'), 'mine');
    expect((await run(['init'], 'example.atlassian.net\nsummary ~ "a: #b"\nops@example.com\n')).code).toBe(0);
    const config = () => loadConfig(join(cwd, 'config.yaml'), 'deploy');
    const written = {
      alarmEmail: 'ops@example.com',
      sources: [{ credentials: {}, settings: { url: 'https://example.atlassian.net', jql: 'summary ~ "a: #b"' } }],
    };
    expect(config()).toMatchObject(written);
    expect((await run(['init', '--url', 'https://other.example.com'])).code).toBe(2);
    expect([config(), readFileSync(join(cwd, 'cdk.json'), 'utf8')]).toMatchObject([written, 'mine']);
  });

  test('init writes nothing for a bad answer', async () => {
    expect(await run(['init', '--url', 'http://example.com'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('https'),
    });
    expect(readdirSync(cwd)).toEqual([]);
  });

  test.each([
    ['a scoped token', { email: EMAIL, api_token: 'scoped' }],
    ['an OAuth client', OAUTH_CLIENT],
  ])('login finds that %s needs the gateway', async (_, credentials) => {
    jira.scopedTokens.set('scoped', 'me');
    configure(credentials);
    expect((await run(['login'])).stdout).toMatch(/from the config file as Me, through Atlassian's gateway/);
    expect(JSON.parse(aws.secrets.get('jira-events/a'))).toEqual({ ...credentials, cloud_id: CLOUD_ID });
  });

  test('login says so when it could not try the gateway', async () => {
    jira.scopedTokens.set('scoped', 'me');
    configure({ api_token: 'scoped' });
    jira.intercept = ({ path }, proceed) => (path.startsWith('/ex/') ? { status: 404 } : proceed());
    expect(await run(['login'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/gateway.*could not be tried.*404/),
    });
  });

  test('login names the source that fails, and goes on to the next', async () => {
    writeConfig({ sources: { a: { url: jira.url }, b: { url: jira.url } } }, cwd);
    const { code, stderr } = await run(['login', '--prompt'], `wrong\n${TOKEN}\n`);
    expect([code, stderr, [...aws.secrets.keys()]]).toEqual([
      1,
      expect.stringMatching(/^a: .*refuses/),
      ['jira-events/b'],
    ]);
  });

  test('watch has its state to itself, and stops cleanly on Ctrl-C', async () => {
    configure();
    const { child, done } = await watchUntilFirstEvent();
    expect(await run(['watch'])).toMatchObject({ code: 1, stderr: expect.stringContaining('Stop any other') });
    child.kill('SIGINT');
    expect((await done).code).toBe(0);
    expect(await run(['watch', '--once'])).toMatchObject({ code: 0, stdout: '' });
  });

  test.each(['SIGINT', 'SIGKILL'])('watch goes on at once after %s in the middle of a poll', async (signal) => {
    configure();
    const watching = start(['watch']);
    jira.intercept = ({ operation }, proceed) =>
      operation === 'issue/bulkfetch' ? watching.child.kill(signal) && new Promise(() => {}) : proceed();
    expect((await watching.done).code).toBe(signal === 'SIGINT' ? 0 : null);
    jira.intercept = undefined;
    expect(eventsOf(await run(['watch', '--once']))).toHaveLength(1);
  });

  test('watch loses no event to a pipe that has closed', async () => {
    configure();
    const { child, done } = start(['watch']);
    child.stdout.destroy();
    expect((await done).code).toBe(0);
    expect(eventsOf(await run(['watch', '--once']))).toHaveLength(1);
  });

  test('watch shows progress in a long first run', async () => {
    for (let n = 0; n < 150; n++) jira.issues.create();
    configure();
    expect((await run(['watch', '--once'])).stderr).toMatch(/\d+ of 151 issues done/);
  });

  test("watch shows Jira's text on a terminal as text", async () => {
    configure();
    await run(['watch', '--once']);
    jira.issues.edit('10001', { summary: 'a\u001b[2J\u009bb\nc', labels: ['\u001b]0;x\u0007'] });
    const onTerminal = [
      '-e',
      `process.stdout.isTTY = true; process.stdout.hasColors = () => false; require(process.argv[1])`,
    ];
    const { stdout } = await startNode([...onTerminal, join(ROOT, 'dist/cli.js'), 'watch', '--once'], { cwd, env })
      .done;
    expect(stdout).toContain('Summary: First → a [2J b c');
    expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  });

  const folder = emptyFolder();
  const certificate = selfSigned(folder);
  (certificate ? test : test.skip)('a private certificate authority is trusted through ca_bundle only', async () => {
    const server = createServer(certificate, (socket) =>
      socket
        .on('error', () => {})
        .pipe(connect(new URL(jira.url).port, '127.0.0.1'))
        .pipe(socket),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const url = `https://127.0.0.1:${server.address().port}`;
    configure({ url, ca_bundle: join(folder, 'ca.pem') });
    expect(eventsOf(await run(['watch', '--once']))).toHaveLength(1);
    configure({ url });
    expect(await run(['check'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/self-signed.*ca_bundle/) });
    server.close();
  });
});
