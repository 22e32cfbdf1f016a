import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { LoopbackServer } from '../../simulator/server';

/** As much of Lambda's Runtime API as one invocation takes. */
class RuntimeApi extends LoopbackServer {
  outcome = new Promise((resolve) => (this.finish = resolve));
  declare finish: (outcome: unknown) => void;

  operationOf({ path }) {
    return path.split('/').at(-1);
  }

  answer({ operation, bytes }) {
    if (operation !== 'next') return this.finish({ operation, body: bytes.toString() }) ?? { status: 202 };
    if (this.count('next') > 1) return new Promise(() => {});
    const headers = {
      'lambda-runtime-aws-request-id': 'request-1',
      'lambda-runtime-deadline-ms': `${Date.now() + 300_000}`,
      'lambda-runtime-invoked-function-arn': 'arn:aws:lambda:us-east-1:123456789012:function:poller',
    };
    return { headers, body: {} };
  }
}

/** Invokes a function once under the runtime client installed in `ric`, on that folder's Node.js. */
export async function invokeUnderRic(ric, taskRoot, handler, environment) {
  const api = await new RuntimeApi().start();
  const env = {
    ...environment,
    AWS_LAMBDA_RUNTIME_API: new URL(api.origin).host,
    AWS_LAMBDA_FUNCTION_NAME: 'poller',
    AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: '512',
    AWS_LAMBDA_LOG_GROUP_NAME: 'group',
    AWS_LAMBDA_LOG_STREAM_NAME: 'stream',
    LAMBDA_TASK_ROOT: taskRoot,
    _HANDLER: handler,
  };
  const [node, client] = ['node/bin/node', 'aws-lambda-ric/index.mjs'].map((path) => join(ric, 'node_modules', path));
  const child = spawn(node, [client, handler], { env, cwd: taskRoot, stdio: ['ignore', 'ignore', 'inherit'] });
  try {
    return await Promise.race([api.outcome, once(child, 'exit')]);
  } finally {
    child.kill('SIGKILL');
    await api.stop();
  }
}
