import { Annotations, Duration, Stack } from 'aws-cdk-lib';
import { Alarm, ComparisonOperator, type Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { type ITopic, Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import { Construct } from 'constructs';
import { ALARM_PERIODS, alarmPeriod } from '../lambda/metrics';
import type { Settings } from '../lambda/settings';

/** The `existing` topic or a new one, with `email` subscribed. */
export function alarmTopic(scope: Construct, email: string | undefined, existing?: ITopic): ITopic {
  // Not encrypted: CloudWatch cannot use the AWS-managed key, and an alarm holds no data from Jira.
  const topic = existing ?? new Topic(scope, 'AlarmTopic', { enforceSSL: true });
  if (email && !topic.node.tryFindChild(email)) topic.addSubscription(new EmailSubscription(email));
  if (!email && !existing) {
    Annotations.of(scope).addWarningV2(
      'jira-events:noAlarmEmail',
      'Nobody will hear when polling fails. Set alarm_email (the alarmEmail prop), or subscribe to the alarm topic.',
    );
  }
  return topic;
}

interface AlarmsProps {
  settings: Settings;
  succeeded: Metric;
  stuck: Metric;
  topic: ITopic;
}

export class Alarms extends Construct {
  constructor(scope: Construct, id: string, { settings, succeeded, stuck, topic }: AlarmsProps) {
    super(scope, id);
    const period = Duration.millis(alarmPeriod(settings.pollInterval));
    const common = { threshold: 1, evaluationPeriods: ALARM_PERIODS, actionsEnabled: settings.enabled };
    const advice = 'Run `jira-events status` for the cause and the remedy.';
    const alarms = [
      new Alarm(this, 'NotPolling', {
        ...common,
        alarmDescription: `No poll of Jira source ${settings.name} has succeeded lately. ${advice}`,
        metric: succeeded.with({ period }),
        comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
        // A poller that is dead reports nothing.
        treatMissingData: TreatMissingData.BREACHING,
      }),
      new Alarm(this, 'StuckIssues', {
        ...common,
        alarmDescription: `Jira source ${settings.name} has issues whose events it cannot publish. ${advice}`,
        metric: stuck.with({ period, statistic: 'Minimum' }),
        comparisonOperator: ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
        // Silence is the other alarm's business, and must not clear this one.
        treatMissingData: TreatMissingData.IGNORE,
      }),
    ];
    for (const alarm of alarms) alarm.addAlarmAction(new SnsAction(topic));

    // SnsAction grants nothing, and a topic with any policy of its own has lost the default one.
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    );
  }
}
