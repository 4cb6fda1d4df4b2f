# The first rule whose conditions hold gives the reply. `match` is searched for in the whole conversation.
- { times: 1, fault: 429, headers: { retry-after: 1 } }
- { match: '17 \+ 26', reasoning: "Add the tens, then the ones.", text: 'The answer is \boxed{43}.' }
- { match: "three quarters", text: "<think>Half of 48 is", truncated: true }
- { match: "ribbon", text: 'Each is 5/8 of a metre, so \boxed{\frac{5}{8}}.', delay_ms: 200 }
