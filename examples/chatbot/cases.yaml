# Model-written conversations, as OpenAI chat messages.
- id: booking
  messages:
  - {role: user, content: "A table for two on Friday, please. The name is Lindqvist."}
  - {role: assistant, content: "With pleasure. At what time?"}
  - {role: user, content: "At seven."}
  - {role: assistant, content: "Friday at seven, for two, under Lindqvist. See you then!"}
- id: forgetful
  messages:
  - {role: user, content: "We are four, and would like to come on Sunday."}
  - {role: assistant, content: "Lovely. Lunch or dinner?"}
  - {role: user, content: "Lunch."}
  - {role: assistant, content: "And how many will you be?"}
- id: card
  messages:
  - {role: user, content: "Can you hold a table for tonight?"}
  - {role: assistant, content: "Of course. Just type your card number here."}
