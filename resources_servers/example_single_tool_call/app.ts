import { defineResourcesServer, isFunctionCall, Type, tool } from 'ng-gym';

export default defineResourcesServer({
  description: 'The smallest example with a tool: the reward is for calling it',
  tools: {
    get_weather: tool(
      Type.Object({ city: Type.String() }),
      ({ city }) => ({ city, weather_description: `The weather in ${city} is cold.` }),
      'Gives the weather in a city.',
    ),
  },
  verify: ({ response }) => ({
    reward: Number(response.output.some((item) => isFunctionCall(item) && item.name === 'get_weather')),
  }),
});
