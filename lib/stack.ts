import { Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { SecurityGroup, Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { EventBus, type IEventBus } from 'aws-cdk-lib/aws-events';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { ConfigError } from '../lambda/errors';
import { alarmTopic } from './alarms';
import type { Config, SourceConfig } from './config';
import { JiraSource } from './jira-source';
import type { JiraSourceProps } from './props';

/** What a config file deploys. */
export class JiraEventsStack extends Stack {
  readonly sources: JiraSource[];

  constructor(scope: Construct, config: Config) {
    super(scope, config.stackName, { description: 'jira-events: publishes changes in Jira to EventBridge' });
    const ownBus = config.eventBus ? undefined : new EventBus(this, 'Bus', { eventBusName: config.prefix });
    const eventBus = busNamed(this, config.eventBus ?? config.prefix);
    const topic = alarmTopic(this, config.alarmEmail);

    // Scopes of their own keep the names of sources apart from every other id.
    const sources = new Construct(this, 'Sources');
    const imports = new Construct(this, 'Imports');
    if (ownBus) sources.node.addDependency(ownBus);
    this.sources = config.sources.map(({ settings, secret, vpc, caBundle }) => {
      const imported = new Construct(imports, settings.name);
      return new JiraSource(sources, settings.name, {
        ...settings,
        pollInterval: Duration.millis(settings.pollInterval),
        fieldDiscoveryInterval: Duration.millis(settings.fieldDiscoveryInterval),
        secret: secretNamed(imported, secret),
        eventBus,
        alarmTopic: topic,
        removalPolicy: config.removalPolicy === 'destroy' ? RemovalPolicy.DESTROY : RemovalPolicy.RETAIN,
        caBundle,
        ...(vpc && network(imported, vpc)),
      });
    });
  }
}

function busNamed(scope: Construct, name: string): IEventBus {
  if (!name.startsWith('arn:')) return EventBus.fromEventBusName(scope, 'Target', name);
  // The CDK sets these when it has credentials.
  const { CDK_DEFAULT_ACCOUNT: account, CDK_DEFAULT_REGION: region } = process.env;
  if (account && !name.includes(`:${region}:${account}:`)) {
    throw new ConfigError(
      `event_bus ${name} is not in this account and region (${account}, ${region})`,
      'Use a bus here, with a rule that forwards its events.',
    );
  }
  return EventBus.fromEventBusArn(scope, 'Target', name);
}

function secretNamed(scope: Construct, name: string): ISecret {
  if (!name.startsWith('arn:')) return Secret.fromSecretNameV2(scope, 'Secret', name);
  const isComplete = /-[A-Za-z0-9]{6}$/.test(name);
  return isComplete
    ? Secret.fromSecretCompleteArn(scope, 'Secret', name)
    : Secret.fromSecretPartialArn(scope, 'Secret', name);
}

function network(
  scope: Construct,
  { subnet_ids, security_group_ids }: NonNullable<SourceConfig['vpc']>,
): Partial<JiraSourceProps> {
  return {
    // A function refers to its subnets and groups only, so the VPC itself needs no lookup.
    vpc: Vpc.fromVpcAttributes(scope, 'Vpc', { vpcId: 'unused', availabilityZones: ['unused'] }),
    vpcSubnets: {
      subnets: subnet_ids.map((id) => Subnet.fromSubnetAttributes(scope, id, { subnetId: id, routeTableId: 'unused' })),
    },
    securityGroups: security_group_ids.map((id) =>
      SecurityGroup.fromSecurityGroupId(scope, id, id, { mutable: false }),
    ),
  };
}
