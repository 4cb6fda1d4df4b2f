/** SandboxFusion's `POST /run_code`. */
import { Failure, type Fields, Nullable, type RunResult, type Sandboxes, type Static, Type } from 'ng-gym';
import { build, filesIn, isTimeout, LIMIT_MESSAGES, languageNames, languageOf } from 'ng-gym/code';

const USUAL_S = 10;

export const RunCode = Type.Object({
  code: Type.String(),
  language: Type.String(),
  stdin: Nullable(Type.String()),
  run_timeout: Nullable(Type.Number({ exclusiveMinimum: 0 })),
  compile_timeout: Nullable(Type.Number({ exclusiveMinimum: 0 })),
  memory_limit_MB: Nullable(Type.Integer({ description: "Up to the sandbox's. Below 1, that" })),
  files: Nullable(Type.Record(Type.String(), Type.Union([Type.String(), Type.Null()]), { description: 'In base64' })),
  fetch_files: Nullable(Type.Array(Type.String())),
});

function commandResult(result: RunResult | undefined): Fields | null {
  if (!result) return null;
  const { limit, exitCode, stdout, stderr, wallS } = result;
  return {
    status: isTimeout(limit) ? 'TimeLimitExceeded' : 'Finished',
    // A program may have ended well before its flood was noticed.
    return_code: isTimeout(limit) ? null : limit ? exitCode || -9 : exitCode,
    stdout,
    stderr: limit && !isTimeout(limit) ? `${stderr}\nThe program was ended: ${LIMIT_MESSAGES[limit]}` : stderr,
    execution_time: wallS,
  };
}

const replyOf = (status: string, rest: Fields): Fields => ({
  status,
  message: '',
  compile_result: null,
  run_result: null,
  executor_pod_name: null,
  files: {},
  ...rest,
});

export async function runCode(
  body: Static<typeof RunCode>,
  sandboxes: Sandboxes,
  signal: AbortSignal,
): Promise<Fields> {
  const { settings } = sandboxes;
  const language = languageOf(settings, body.language);
  if (!language) {
    const message = `language "${body.language}" is none of ${languageNames(settings).join(', ')}; add it under sandbox.languages`;
    return replyOf('SandboxError', { message });
  }
  const given = Object.entries(body.files ?? {}).flatMap(([path, content]) =>
    content === null ? [] : [[path, [content, 0o644]]],
  );
  const source = {
    language,
    code: body.code,
    files: Object.fromEntries(given),
    compileS: body.compile_timeout ?? USUAL_S,
  };
  const memoryMb = Math.min(
    settings.memory_mb,
    Number(body.memory_limit_MB) > 0 ? Number(body.memory_limit_MB) : settings.memory_mb,
  );
  try {
    return await sandboxes.withBoxes(signal, async (open) => {
      const box = await open('policy');
      const { compiled, run } = await build(sandboxes, box, source);
      const ran = await run?.({ stdin: body.stdin ?? '', cpuS: body.run_timeout ?? USUAL_S, memoryMb });
      const fetched = body.fetch_files?.length
        ? await filesIn(box, sandboxes.start.bind(sandboxes), body.fetch_files)
        : {};
      return replyOf(ran?.exitCode === 0 && !ran.limit ? 'Success' : 'Failed', {
        compile_result: commandResult(compiled),
        run_result: commandResult(ran),
        files: Object.fromEntries(Object.entries(fetched ?? {}).map(([path, [content]]) => [path, content])),
      });
    });
  } catch (error) {
    if (error instanceof Failure) return replyOf('SandboxError', { message: error.message });
    throw error;
  }
}
