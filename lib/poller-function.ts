import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Duration, FileSystem, type RemovalPolicy, Validations } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, Function as LambdaFunction, LayerVersion, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { type Deployment, toEnvironment } from '../lambda/environment';
import { readCaBundle } from './ca-bundle';
import type { JiraSourceProps } from './props';

const BUNDLE = join(__dirname, '..', 'dist', 'lambda');

/** What Lambda needs to put a function in a VPC. None of them can be confined to a resource. */
const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** The function, with a role that so far may only write its logs. */
export function pollerFunction(
  scope: Construct,
  deployment: Deployment,
  { vpc, vpcSubnets, securityGroups, caBundle }: JiraSourceProps,
  removalPolicy: RemovalPolicy,
): LambdaFunction {
  const logGroup = new LogGroup(scope, 'Logs', { retention: RetentionDays.ONE_MONTH, removalPolicy });
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logGroup.grantWrite(role);
  if (vpc) role.addToPolicy(new PolicyStatement({ actions: NETWORK_ACTIONS, resources: ['*'] }));

  const poller = new LambdaFunction(scope, 'Poller', {
    description: `Polls Jira source ${deployment.settings.name} and publishes its events`,
    code: Code.fromAsset(BUNDLE),
    handler: 'index.handler',
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    memorySize: 512,
    timeout: Duration.minutes(5),
    // The next poll is the retry.
    retryAttempts: 0,
    maxEventAge: Duration.minutes(1),
    environment: toEnvironment(deployment),
    ...{ role, logGroup, vpc, vpcSubnets, securityGroups },
  });

  Validations.of(role).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason: "The wildcards are two prefixes of the source's own bucket and, in a VPC, Lambda's network interfaces.",
  });
  Validations.of(poller).acknowledge({
    id: 'AwsSolutions-L1',
    reason: 'The runtime is the one that the bundle is tested on.',
  });

  if (caBundle) {
    const folder = FileSystem.mkdtemp('jira-events-ca-');
    writeFileSync(join(folder, 'ca-bundle.pem'), readCaBundle(caBundle));
    poller.addLayers(new LayerVersion(scope, 'CaBundle', { code: Code.fromAsset(folder) }));
    poller.addEnvironment('NODE_EXTRA_CA_CERTS', '/opt/ca-bundle.pem');
  }
  return poller;
}
