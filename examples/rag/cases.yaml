# Model-written cases.
- id: grounded
  input: How long can I keep a book?
  output: You can keep a book for three weeks.
  expected_output: Books are lent for three weeks.
  retrieval_context:
  - Books are lent for three weeks. Films are lent for one week.
  - The reading room closes at six.
- id: invented
  input: What does a late book cost?
  output: A late book costs 20 cents a day. After a month the police are called.
  expected_output: A late book costs 20 cents a day.
  retrieval_context:
  - The reading room closes at six.
  - The fee for a late book is 20 cents a day.
- id: nothing-found
  input: Can I borrow a telescope?
  output: I do not know. Please ask at the desk.
  expected_output: Telescopes are lent to members over 16.
  retrieval_context: []
