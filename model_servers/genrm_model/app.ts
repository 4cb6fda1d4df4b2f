import { type Item, inputItems, Type } from 'ng-gym';
import { defineVllmServer, launchKeys } from 'ng-gym/toolkit';

export default defineVllmServer({
  description: 'A generative reward model at a base_url, whose chat template has roles for the two responses',
  keys: { ...launchKeys(), supports_principle_role: Type.Boolean({ default: true }) },

  rewrite({ metadata, ...params }, config) {
    const { principle, response_1, response_2, ...rest } = metadata ?? {};
    const shown = { principle: (config.supports_principle_role && principle) || undefined, response_1, response_2 };
    const added = Object.entries(shown).flatMap(([role, content]) => (content == null ? [] : { role, content }));
    return {
      ...params,
      ...(Object.keys(rest).length > 0 && { metadata: rest }),
      input: [...inputItems(params), ...(added as Item[])],
    };
  },
});
