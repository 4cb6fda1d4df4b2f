import type { VNode } from 'preact';
import type { Facts, Grading, Program } from '../../src/analysis/viewer/api.ts';
import { count, plural } from './format.ts';
import { Found } from './found.tsx';
import { Card } from './parts.tsx';
import { Prose } from './prose.tsx';

function Parts({ parts, language }: { readonly parts: Facts; readonly language: string }): VNode {
  return (
    <dl class="parts">
      {parts.map(([name, text]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            <Prose text={text} as={name === 'test' ? language : undefined} code />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Tests({ program }: { readonly program: Program }): VNode {
  const { language, passed, total, tests, tests_left_out, test_code, failure } = program;
  const note =
    total === null ? undefined : passed === null ? plural(total, 'test') : `${count(passed)} of ${count(total)} passed`;
  return (
    <Card title="Tests" note={note}>
      {failure && (
        <div class="notice error first-failure">
          <h3>
            First failure{failure.index !== null && `: test ${failure.index + 1}`}{' '}
            <span class="pill bad">{failure.status}</span>
          </h3>
          {failure.message && <Prose text={failure.message} code />}
          <Parts parts={failure.parts} language={language} />
        </div>
      )}
      <div class="tests">
        {tests.length > 0 && (
          <ol>
            {tests.map((parts, at) => (
              <li key={at}>
                <Parts parts={parts} language={language} />
              </li>
            ))}
          </ol>
        )}
        {tests_left_out > 0 && <p class="muted">The stored row has {count(tests_left_out)} more.</p>}
        {test_code && <Prose text={test_code} as={language} code />}
        {tests.length === 0 && !test_code && <p class="muted">The row does not hold its tests.</p>}
      </div>
    </Card>
  );
}

/** The code that was taken from the reply, beside its tests. */
export function ProgramAndTests({ program }: { readonly program: Program }): VNode {
  return (
    <div class="rollout">
      <Card title="Program" note={program.language}>
        {program.code ? (
          <Prose text={program.code} as={program.language} code />
        ) : (
          <p class="blank">The reply holds no code.</p>
        )}
      </Card>
      <Tests program={program} />
    </div>
  );
}

export function Grader({ grading: { output, undone, tampered } }: { readonly grading: Grading }): VNode {
  return (
    <Card title="Grader">
      {tampered && (
        <p class="notice error">
          <b>Tampered with:</b> <Found text={tampered} />
        </p>
      )}
      {undone.length > 0 && (
        <p class="notice">
          <b>Undone before grading:</b> <Found text={undone.join(', ')} />
        </p>
      )}
      <div class="block output">
        <Prose text={output} code />
      </div>
    </Card>
  );
}
