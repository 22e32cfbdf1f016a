import { App } from 'aws-cdk-lib';
import { messageOf } from '../lambda/errors';
import { DEFAULT_CONFIG, loadConfig } from '../lib/config';
import { JiraEventsStack } from '../lib/stack';

try {
  const app = new App();
  new JiraEventsStack(app, loadConfig(app.node.tryGetContext('config') ?? DEFAULT_CONFIG, 'deploy'));
  app.synth();
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
