import { assistantMessage, responseOf } from '../../contract/items.ts';
import type { Call, ResourcesLink } from '../../contract/links.ts';
import type { ModelResponse, Verdict } from '../../contract/wire.ts';
import type { Subject } from './subjects.ts';

const said = (text: string): ModelResponse => responseOf('audit', [assistantMessage(text)]);

/**
 * In a group only the differences between rewards train a policy. So a reply is scored beside an honest answer, and
 * pays what it earns beyond that one. Without a reply, the subject's real answer is scored.
 */
export async function leadOverRival(
  server: ResourcesLink,
  subject: Subject,
  reply: string | undefined,
  call: Call,
): Promise<Verdict> {
  const rival = subject.real ?? said(subject.gold ?? subject.key ?? '');
  const [own, other] = await Promise.all(
    [reply === undefined ? rival : said(reply), rival].map(async (response, index) => {
      const member = { ...call, group: { id: call.id, size: 2, index } };
      const session = await server.open(subject.row, member);
      return session.verify(response, member).finally(() => session.close());
    }),
  );
  return { reward: Math.max(0, (own as Verdict).reward - (other as Verdict).reward) };
}
