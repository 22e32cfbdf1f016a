import { createInterface, type Interface } from 'node:readline';
import { Writable } from 'node:stream';

export type Ask = (question: string, isHidden?: boolean) => Promise<string>;

/** Answers come from the keyboard, or a line each from a pipe. At the end of input they are empty. */
export async function asking<Result>(work: (ask: Ask) => Promise<Result>): Promise<Result> {
  let isMuted = false;
  const output = new Writable({
    write(chunk, _encoding, done) {
      if (!isMuted) process.stderr.write(chunk);
      done();
    },
  });
  // Standard input is left alone until there is a question.
  let reader: Interface | undefined;
  let lines: AsyncIterator<string> | undefined;
  const ask: Ask = async (question, isHidden = false) => {
    const { isTTY: terminal } = process.stdin;
    reader ??= createInterface({ input: process.stdin, output, terminal, historySize: 0 }).on('SIGINT', () =>
      process.exit(130),
    );
    lines ??= reader[Symbol.asyncIterator]();
    reader.setPrompt(`${question}${isHidden ? ' (hidden)' : ''}: `);
    if (terminal) reader.prompt();
    isMuted = isHidden;
    const { value = '' } = await lines.next();
    isMuted = false;
    if (isHidden && terminal) output.write('\n');
    return value.trim();
  };
  return work(ask).finally(() => reader?.close());
}
