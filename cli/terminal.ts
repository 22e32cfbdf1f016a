import { createInterface, type Interface } from 'node:readline';
import { Writable } from 'node:stream';
import { styleText } from 'node:util';

/** Control characters could move the cursor or retitle the window, and direction marks could reorder a line. */
export function plain(text: string): string {
  return text.replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, ' ');
}

export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** A command's result. */
export function print(text: string): void {
  console.log(plain(text));
}

/** Anything else, kept out of pipes. */
export function note(text: string): void {
  console.error(plain(text));
}

export function toJson(value: unknown, indent?: number): string {
  return escapeControls(JSON.stringify(value, null, indent));
}

/** JSON allows some control characters unescaped. */
export function escapeControls(json: string): string {
  return json.replace(/[\u007f-\u009f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

export function labelled(title: string, lines: Record<string, string | undefined>): string {
  const width = Math.max(...Object.keys(lines).map((label) => label.length));
  const rows = Object.entries(lines).filter(([, text]) => text !== undefined);
  return [title, ...rows.map(([label, text]) => `  ${label.padEnd(width)}  ${text?.replace(/\s*\n\s*/g, ' ')}`)].join(
    '\n',
  );
}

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
