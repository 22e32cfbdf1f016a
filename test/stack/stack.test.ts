import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { AwsSolutionsChecks } from 'cdk-nag';
import { fromEnvironment } from '../../lambda/environment';
import { JiraSource } from '../../lib';
import { loadConfig } from '../../lib/config';
import { JiraEventsStack } from '../../lib/stack';
import { writeCaBundle } from '../support/certificate';
import { emptyFolder, synthesize, writeConfig } from '../support/project';

const url = 'https://example.atlassian.net';
const VPC = { subnet_ids: ['subnet-0a1b2c3d', 'subnet-1a1b2c3d'], security_group_ids: ['sg-0a1b2c3d'] };

function stackOf(source = {}, top = {}) {
  const config = loadConfig(writeConfig({ sources: { my_jira: { url, ...source } }, ...top }), 'deploy');
  return new JiraEventsStack(new App({ outdir: emptyFolder() }), config);
}
const templateOf = (...args) => Template.fromStack(stackOf(...args));
const propertiesOf = (template, type) =>
  Object.values(template.findResources(`AWS::${type}`)).map(({ Properties }) => Properties);
const environmentOf = (template) => propertiesOf(template, 'Lambda::Function')[0].Environment.Variables;
const statementsOf = (template) =>
  propertiesOf(template, 'IAM::Policy').flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

describe('the default stack', () => {
  let template: Template;
  beforeAll(() => {
    template = templateOf({}, { alarm_email: 'ops@example.com' });
  });

  test('keeps its state under logical ids that never change, and retains it', () => {
    const retained = Object.entries(template.toJSON().Resources).filter(
      ([, { DeletionPolicy }]) => DeletionPolicy === 'Retain',
    );
    expect(retained.map(([id]) => id)).toEqual([
      'SourcesmyjiraStateTable56BB4C6C',
      'SourcesmyjiraStateBucket63FFFC8F',
      'SourcesmyjiraLogs75070761',
    ]);
    expect(template.findResources('AWS::Events::EventBus')).toMatchObject({
      BusEA82B648: { Properties: { Name: 'jira-events' } },
    });
  });

  test('has one function, scheduled each minute, that nothing retries', () => {
    const [poller, ...others] = propertiesOf(template, 'Lambda::Function');
    expect([poller, others]).toMatchObject([
      { Runtime: 'nodejs24.x', Architectures: ['arm64'], MemorySize: 512, Timeout: 300 },
      [],
    ]);
    expect(poller).not.toHaveProperty('ReservedConcurrentExecutions');
    template.hasResourceProperties('AWS::Lambda::EventInvokeConfig', {
      MaximumRetryAttempts: 0,
      MaximumEventAgeInSeconds: 60,
    });
    expect(propertiesOf(template, 'Scheduler::Schedule')).toMatchObject([
      {
        ScheduleExpression: 'rate(1 minute)',
        State: 'ENABLED',
        Target: { Input: '{}', RetryPolicy: { MaximumRetryAttempts: 0 } },
      },
    ]);
    template.hasResourceProperties('AWS::DynamoDB::Table', { BillingMode: 'PAY_PER_REQUEST' });
    template.hasResourceProperties('AWS::Logs::LogGroup', { RetentionInDays: 30 });
  });

  test('lets the function do what it needs, to its own resources only', () => {
    const grants = statementsOf(template).map(({ Action, Resource }) => [
      [Action].flat().join(' '),
      JSON.stringify(Resource),
    ]);
    expect(grants).toEqual([
      ['logs:CreateLogStream logs:PutLogEvents', expect.stringContaining('myjiraLogs')],
      [
        'dynamodb:BatchGetItem dynamodb:BatchWriteItem dynamodb:Query dynamodb:UpdateItem',
        expect.stringContaining('StateTable'),
      ],
      ['s3:PutObject', expect.stringContaining('/events/*')],
      ['s3:GetObject s3:PutObject s3:DeleteObject', expect.stringContaining('/state/*')],
      [
        'secretsmanager:GetSecretValue secretsmanager:DescribeSecret',
        expect.stringContaining(':secret:jira-events/my_jira-??????'),
      ],
      ['events:PutEvents events:DescribeEventBus', expect.stringContaining(':event-bus/jira-events')],
    ]);
    expect(JSON.stringify(template)).not.toMatch(/ManagedPolicyArns|AWS::SecretsManager::Secret/);
  });

  test('has a private, encrypted, TLS-only bucket in which only events expire', () => {
    const [bucket] = propertiesOf(template, 'S3::Bucket');
    expect(bucket.LifecycleConfiguration.Rules).toEqual([
      { Prefix: 'events/', ExpirationInDays: 30, Status: 'Enabled' },
    ]);
    expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect(bucket).toHaveProperty('BucketEncryption');
    expect(propertiesOf(template, 'S3::BucketPolicy')[0].PolicyDocument.Statement).toMatchObject([
      { Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } },
    ]);
  });

  test('alarms on silence and on stuck issues, through a topic that CloudWatch may publish to', () => {
    const Dimensions = [
      { Name: 'service', Value: 'my_jira' },
      { Name: 'table', Value: environmentOf(template).JIRA_EVENTS_TABLE },
    ];
    const common = {
      Namespace: 'JiraEvents',
      Dimensions,
      Period: 300,
      EvaluationPeriods: 3,
      AlarmActions: [{ Ref: 'AlarmTopicD01E77F9' }],
    };
    expect(propertiesOf(template, 'CloudWatch::Alarm')).toMatchObject([
      {
        ...common,
        MetricName: 'PollSucceeded',
        ComparisonOperator: 'LessThanThreshold',
        TreatMissingData: 'breaching',
      },
      { ...common, MetricName: 'StuckIssues', ComparisonOperator: 'GreaterThanOrEqualToThreshold' },
    ]);
    expect(propertiesOf(template, 'SNS::TopicPolicy')[0].PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({
        Effect: 'Allow',
        Action: 'sns:Publish',
        Principal: { Service: 'cloudwatch.amazonaws.com' },
      }),
    );
    template.hasResourceProperties(
      'AWS::SNS::Topic',
      Match.not(Match.objectLike({ KmsMasterKeyId: Match.anyValue() })),
    );
    template.hasResourceProperties('AWS::SNS::Subscription', { Endpoint: 'ops@example.com', Protocol: 'email' });
  });
});

describe('a config file', () => {
  test.each([
    ['10s', 'rate(1 minute)', true, 300],
    ['90s', 'rate(1 minute)', true, 300],
    ['7m', 'rate(7 minutes)', false, 420],
    ['24h', 'rate(1 day)', false, 86_400],
  ])('with an interval of %s is scheduled at %s', (poll_interval, ScheduleExpression, ticks, Period) => {
    const template = templateOf({ poll_interval });
    const Input = ticks ? '{"minute":"<aws.scheduler.scheduled-time>"}' : '{}';
    expect(propertiesOf(template, 'Scheduler::Schedule')).toMatchObject([{ ScheduleExpression, Target: { Input } }]);
    expect(propertiesOf(template, 'CloudWatch::Alarm')).toMatchObject([{ Period }, { Period }]);
  });

  test('with enabled: false stops the schedule and silences the alarms', () => {
    const template = templateOf({ enabled: false });
    template.hasResourceProperties('AWS::Scheduler::Schedule', { State: 'DISABLED' });
    template.allResourcesProperties('AWS::CloudWatch::Alarm', { ActionsEnabled: false });
  });

  test('without alarm_email warns', () => {
    Annotations.fromStack(stackOf()).hasWarning('*', Match.stringLikeRegexp('alarm_email'));
  });

  test('with another stack_name has another bus and other secrets', () => {
    expect(environmentOf(templateOf({}, { stack_name: 'JiraStaging' }))).toMatchObject({
      JIRA_EVENTS_BUS: 'jira-staging',
      JIRA_EVENTS_SECRET: 'jira-staging/my_jira',
    });
  });

  test.each(['default', 'arn:aws:events:us-east-1:123456789012:event-bus/ours'])(
    'with event_bus: %s makes no bus',
    (event_bus) => {
      const template = templateOf({}, { event_bus });
      template.resourceCountIs('AWS::Events::EventBus', 0);
      expect(environmentOf(template).JIRA_EVENTS_BUS).toBe(event_bus.split('/').at(-1));
    },
  );

  test.each(['team/jira-secret', 'arn:aws:secretsmanager:us-east-1:123456789012:secret:jira-AbC123'])(
    'passes the secret %s as it is',
    (secret) => {
      expect(environmentOf(templateOf({ secret })).JIRA_EVENTS_SECRET).toBe(secret);
    },
  );

  test('with a bus in another region is refused', () => {
    jest.replaceProperty(process, 'env', {
      ...process.env,
      CDK_DEFAULT_ACCOUNT: '123456789012',
      CDK_DEFAULT_REGION: 'eu-west-1',
    });
    const attempt = (region) => () =>
      stackOf({}, { event_bus: `arn:aws:events:${region}:123456789012:event-bus/ours` });
    expect(attempt('eu-west-1')).not.toThrow();
    expect(attempt('us-east-1')).toThrow(/not in this account and region/);
    jest.restoreAllMocks();
  });

  test('with auth: none has no access to any secret', () => {
    expect(JSON.stringify(templateOf({ auth: 'none', project: 'A' }))).not.toMatch(/secret/i);
  });

  test('with removal_policy: destroy retains nothing, and empties the bucket', () => {
    const template = templateOf({}, { removal_policy: 'destroy' });
    expect(JSON.stringify(template)).not.toContain('Retain');
    template.resourceCountIs('Custom::S3AutoDeleteObjects', 1);
  });

  test.each(['a', '"', 'é', '{{resolve:ssm:x}}'])(
    'with 3,000 bytes of JQL made of %s fits the environment and comes back whole',
    (unit) => {
      const jql = `summary ~ '${unit.repeat(2988 / Buffer.byteLength(unit))}'`;
      const { JIRA_EVENTS_SETTINGS } = environmentOf(templateOf({ jql }));
      const environment = {
        JIRA_EVENTS_SETTINGS,
        JIRA_EVENTS_TABLE: 't'.repeat(200),
        JIRA_EVENTS_BUCKET: 'b'.repeat(63),
        JIRA_EVENTS_BUS: 'bus',
        JIRA_EVENTS_SECRET: 's'.repeat(150),
      };
      expect(Buffer.byteLength(JSON.stringify(environment))).toBeLessThan(4096);
      expect(JIRA_EVENTS_SETTINGS).not.toContain('{{');
      expect(fromEnvironment(environment).settings.jql).toBe(jql);
    },
  );

  test.each([
    ['by default', {}, {}],
    ['with every option', { vpc: VPC, secret: 'ours' }, { removal_policy: 'destroy', event_bus: 'default' }],
  ])('passes cdk-nag %s', (_, source, top) => {
    const stack = stackOf(source, { alarm_email: 'ops@example.com', ...top });
    const violations = () =>
      new AwsSolutionsChecks().validateScope(stack.node.root).violations.map(({ ruleName }) => ruleName);
    expect(violations()).toEqual([]);
    new Queue(stack, 'Unsafe');
    expect(violations()).not.toEqual([]);
  });
});

describe('cdk synth', () => {
  test('gives each source its own parts, a network and a CA, in a small bundle with no credentials anywhere', async () => {
    const [folder, output] = [emptyFolder(), emptyFolder()];
    writeCaBundle(folder);
    const sources = {
      cloud: { url, email: 'who@example.com', api_token: 'literal-s3cr3t' },
      private: { url, api_token: '${JIRA_API_TOKEN}', vpc: VPC, ca_bundle: 'ca.pem' },
    };
    const { code, stdout, stderr } = await synthesize(writeConfig({ sources }, folder), output, {
      JIRA_API_TOKEN: 'env-s3cr3t',
    });
    expect([code, stderr]).toEqual([0, expect.stringContaining('alarm_email')]);

    const template = Template.fromJSON(JSON.parse(readFileSync(join(output, 'JiraEvents.template.json'), 'utf8')));
    for (const type of ['Lambda::Function', 'Scheduler::Schedule', 'DynamoDB::Table', 'S3::Bucket'])
      template.resourceCountIs(`AWS::${type}`, 2);
    expect(propertiesOf(template, 'Lambda::Function')[1]).toMatchObject({
      VpcConfig: { SubnetIds: VPC.subnet_ids, SecurityGroupIds: VPC.security_group_ids },
      Environment: { Variables: { NODE_EXTRA_CA_CERTS: '/opt/ca-bundle.pem' } },
      Layers: [expect.anything()],
    });
    const files = filesIn(output);
    expect(
      readFileSync(
        files.find((path) => path.endsWith('ca-bundle.pem')),
        'utf8',
      ),
    ).toMatch(/^-----BEGIN CERTIFICATE[^P]*-----[^-]+-----END CERTIFICATE-----\n$/);
    expect(statSync(files.find((path) => path.endsWith('index.js'))).size).toBeLessThan(1e6);
    expect([stdout, stderr, ...files.map((path) => readFileSync(path, 'utf8'))].join()).not.toMatch(
      /s3cr3t|who@example/,
    );
  });

  test('fails on a missing config with what to do, and no stack trace', async () => {
    const { code, stderr } = await synthesize('nowhere.yaml', emptyFolder());
    expect([code, stderr]).toEqual([1, expect.stringMatching(/There is no nowhere\.yaml.*jira-events init/)]);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});

describe('JiraSource in an app of its own', () => {
  const newStack = () => new Stack(new App({ outdir: emptyFolder() }), 'Own');

  test('starts its schedule only once its rules exist', () => {
    const stack = newStack();
    const source = new JiraSource(stack, 'Jira', { url });
    const target = new SqsQueue(new Queue(stack, 'Queue'));
    const rules = [source.onTaskAssigned('Role', { target }), source.onStatusChanged('Done', { to: 'Done', target })];
    const [schedule] = Object.values(Template.fromStack(stack).findResources('AWS::Scheduler::Schedule'));
    expect(schedule.DependsOn).toEqual(
      expect.arrayContaining(rules.map((rule) => stack.getLogicalId(rule.node.defaultChild))),
    );
  });

  test("lets a consumer read the large events, and not the source's state", () => {
    const stack = newStack();
    new JiraSource(stack, 'Jira', { url }).grantReadEvents(
      new Role(stack, 'Consumer', { assumedBy: new AccountRootPrincipal() }),
    );
    expect(JSON.stringify(statementsOf(Template.fromStack(stack)).at(-1))).toMatch(
      /"Action":"s3:GetObject".*"\/events\/\*"/,
    );
  });

  test('shares a topic and its address with another source, but not its name', () => {
    const stack = newStack();
    const props = { url, alarmTopic: new Topic(stack, 'Topic'), alarmEmail: 'ops@example.com' };
    for (const id of ['One', 'Two']) new JiraSource(stack, id, props);
    Template.fromStack(stack).resourceCountIs('AWS::SNS::Subscription', 1);
    expect(() => new JiraSource(stack, 'Three', { url, sourceName: 'One' })).toThrow(/Two sources are named One/);
  });

  test('refuses a query that is not known at synthesis', () => {
    const stack = newStack();
    expect(() => new JiraSource(stack, 'Jira', { url, project: stack.region })).toThrow(
      /project.*not known at synthesis/,
    );
  });

  test('reports every bad prop with its value and what is allowed', () => {
    expect(() => new JiraSource(newStack(), 'Jira', { url: 'ftp://x', pollInterval: Duration.seconds(5) })).toThrow(
      /url: must start with https.*pollInterval \(Duration.seconds\(5\)\): .*10s to 24h/,
    );
  });
});
