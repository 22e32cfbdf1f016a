import { RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Metric, type MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { EventBus, type IEventBus, Rule } from 'aws-cdk-lib/aws-events';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import type { EventType } from '../lambda/changes/schema';
import { ConfigError } from '../lambda/errors';
import { METRICS } from '../lambda/metrics';
import { EVENT_SOURCE } from '../lambda/publish/entry';
import { Alarms, alarmTopic } from './alarms';
import { pollerFunction } from './poller-function';
import type { JiraSourceProps, RuleOptions, StatusChangedOptions, TaskUpdatedOptions } from './props';
import { pollSchedule } from './schedule';
import { settingsOf } from './source-settings';
import { Storage } from './storage';

/** Polls one Jira query and publishes an event whenever an issue starts to match, changes or stops matching. */
export class JiraSource extends Construct {
  readonly sourceName: string;
  readonly eventBus: IEventBus;
  readonly alarmTopic: ITopic;
  readonly function: IFunction;
  readonly table: ITable;
  /** Holds the events that were too large for the bus. */
  readonly bucket: IBucket;
  private readonly storage: Storage;
  private readonly schedule: Construct;

  constructor(scope: Construct, id: string, props: JiraSourceProps) {
    super(scope, id);
    const settings = settingsOf(id, props);
    const { removalPolicy = RemovalPolicy.RETAIN } = props;
    const isNamesake = (other: Construct) => other instanceof JiraSource && other.sourceName === settings.name;
    if (Stack.of(this).node.findAll().some(isNamesake)) {
      throw new ConfigError(
        `Two sources are named ${settings.name}, and would share their secret and their rules`,
        'Set sourceName.',
      );
    }
    this.sourceName = settings.name;
    this.eventBus = props.eventBus ?? EventBus.fromEventBusName(this, 'Bus', 'default');
    this.storage = new Storage(this, 'State', removalPolicy);
    this.table = this.storage.table;
    this.bucket = this.storage.bucket;

    const secret =
      settings.auth === 'none'
        ? undefined
        : (props.secret ?? Secret.fromSecretNameV2(this, 'Secret', `jira-events/${settings.name}`));
    const deployment = {
      settings,
      table: this.table.tableName,
      bucket: this.bucket.bucketName,
      bus: this.eventBus.eventBusName,
      // A partial ARN fails for a name that ends in a hyphen and six characters.
      secret: secret && (secret.secretFullArn ?? secret.secretName),
    };
    this.function = pollerFunction(this, deployment, props, removalPolicy);
    this.storage.grantPolling(this.function);
    secret?.grantRead(this.function);
    Grant.addToPrincipal({
      grantee: this.function,
      actions: ['events:PutEvents', 'events:DescribeEventBus'],
      resourceArns: [this.eventBus.eventBusArn],
    });

    this.schedule = pollSchedule(this, this.function, settings);
    this.alarmTopic = alarmTopic(this, props.alarmEmail, props.alarmTopic);
    new Alarms(this, 'Alarms', {
      settings,
      succeeded: this.metricSuccessfulPolls(),
      stuck: this.metricStuckIssues(),
      topic: this.alarmTopic,
    });
  }

  /** A rule for issues that start to match. */
  onTaskAssigned(id: string, options: RuleOptions = {}): Rule {
    return this.on(id, ['jira.task_assigned'], options);
  }

  /** A rule for changes to issues that still match. */
  onTaskUpdated(id: string, { fields, ...options }: TaskUpdatedOptions = {}): Rule {
    return this.on(id, ['jira.task_updated'], options, fields && { changed_fields: fields });
  }

  /** A rule for issues that stop matching. */
  onTaskUnassigned(id: string, options: RuleOptions = {}): Rule {
    return this.on(id, ['jira.task_unassigned'], options);
  }

  /** A rule for transitions, including one that takes the issue out of the query. */
  onStatusChanged(id: string, { from, to, ...options }: StatusChangedOptions = {}): Rule {
    const Status = { field_id: ['status'], ...(from && { before: [from].flat() }), ...(to && { after: [to].flat() }) };
    return this.on(id, ['jira.task_updated', 'jira.task_unassigned'], options, { diff: { Status } });
  }

  /** Lets a consumer fetch events that were too large for the bus, as `wholeEvent` does. */
  grantReadEvents(grantee: IGrantable): Grant {
    return this.storage.grantReadEvents(grantee);
  }

  /** The polls that did their job. The default statistic is the sum. */
  metricSuccessfulPolls(options?: MetricOptions): Metric {
    return this.metric(METRICS.succeeded, { statistic: 'Sum', ...options });
  }

  /** The issues whose events a poll could not publish. The default statistic is the maximum. */
  metricStuckIssues(options?: MetricOptions): Metric {
    return this.metric(METRICS.stuck, { statistic: 'Maximum', ...options });
  }

  private metric(metricName: string, options: MetricOptions): Metric {
    const dimensionsMap = { service: this.sourceName, table: this.table.tableName };
    return new Metric({ namespace: METRICS.namespace, metricName, dimensionsMap, ...options });
  }

  private on(id: string, detailType: EventType[], { target, ...options }: RuleOptions, data?: object): Rule {
    // A scope of their own keeps the ids of rules apart from those of the source's parts.
    const rules = this.node.tryFindChild('Rules') ?? new Construct(this, 'Rules');
    const rule = new Rule(rules, id, { ...options, eventBus: this.eventBus, targets: target && [target] });
    rule.addEventPattern({
      source: [EVENT_SOURCE],
      detailType,
      detail: { source: [this.sourceName], ...(data && { data }) },
    });
    // An event that no rule matches is gone, and the first poll publishes at once.
    this.schedule.node.addDependency(rule);
    return rule;
  }
}
