import { describe, expect, test } from 'vitest';
import { loadGraph } from '../../src/config/load.ts';
import { connect } from '../../src/runs/executors/queue/protocol.ts';
import { configChanges } from '../../src/runs/store/manifest.ts';
import { HIDDEN, redact, rememberSecrets, withoutSecrets } from '../../src/support/secrets.ts';

const names = (text) => text.trim().split(/\s+/);

describe('by its name', () => {
  test.each(
    names(`openai_api_key_2 tavily_api_keys clientSecret db_passwd accessToken apiKey x-api-key API_KEY_JUDGE hf_token2
      AWS_SECRET_ACCESS_KEY azureAPIKey refresh_tokens password_backup redis_pass ssh_passphrase Authorization`),
  )('%s is hidden in a config and in a message', (name) => {
    const config = { server: { [name]: `value-of-${name}` } };
    expect(withoutSecrets(config)).toEqual({ server: { [name]: HIDDEN } });
    rememberSecrets(config);
    expect(redact(`refused value-of-${name}.`)).toBe(`refused ${HIDDEN}.`);
  });

  test.each(
    names(`max_total_tokens stop_tokens eosToken answer_key answerKey required_keys api_key_env api_key_header
      tokenizer pass_criteria first_pass secret_word keyword monkey`),
  )('%s is no secret', (name) => expect(withoutSecrets({ [name]: 'some text' })).toEqual({ [name]: 'some text' }));

  test('a list, a mapping or a number is hidden too', () => {
    const config = { tavily_api_keys: ['a', 'b'], api_keys: { judge: 'c' }, db_password: 81726354, eos_token: 2 };
    expect(withoutSecrets(config)).toEqual({
      tavily_api_keys: [HIDDEN, HIDDEN],
      api_keys: { judge: HIDDEN },
      db_password: HIDDEN,
      eos_token: 2,
    });
  });

  test('a count of tokens is shown in the message about its override', async () => {
    const overrides = ['proposer_solver.responses_api_agents.proposer_solver.max_total_tokens=100'];
    await expect(loadGraph({ files: ['configs/proposer_solver.yaml'], overrides })).rejects.toThrow(/_tokens=100:/);
  });
});

describe('a password in a URL', () => {
  test.each(['ab/cd+ef==', '12/abcdef', 'a#b?c', 'p@ss/word', 'a/b', 'ab%2Fcd'])('%s is hidden', (password) => {
    expect(withoutSecrets(`redis://me:${password}@127.0.0.1:6379/0`)).toBe(`redis://me:${HIDDEN}@127.0.0.1:6379/0`);
  });

  test('an @ in the path of an http URL is none', () => {
    expect(withoutSecrets('http://127.0.0.1:8000/model@main')).toBe('http://127.0.0.1:8000/model@main');
  });

  test.each([':ab/cd+ef==', ':a/b', '127.0.0.1:1/abcdef'])('a queue with %s is refused, with the fix', (login) =>
    expect(connect(`redis://${login}@127.0.0.1:1`)).rejects.toThrow(/:<hidden>@127.0.0.1:1 is no .*%2F/),
  );
});

test('a manifest with secrets in clear still matches its config, and other changes still show', () => {
  const before = { 's.clientSecret': 'abc', 's.tools': [{ accessToken: 'abc' }], 's.max_total_tokens': 5 };
  const now = { 's.tools': [{ accessToken: HIDDEN }], 's.max_total_tokens': 6 };
  expect(configChanges(before, now)).toEqual(['s.max_total_tokens was 5, and is now 6']);
});
