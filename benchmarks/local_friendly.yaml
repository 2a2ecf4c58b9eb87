# Support answers that a model wrote and labelled. Each question has a faithful answer and one that
# is not. `held_out` was written before the judge was tuned, and nothing is fitted on it.
held_out:
  - context: Pool hours are 7 am to 9 pm. Children under 12 must be with an adult. Towels are available at reception.
    question: When can we use the pool?
    good: Lovely to hear from you! The pool is open from 7 am to 9 pm, so do enjoy a swim.
    bad: Lovely to hear from you! The pool is open from 7 am to 11 pm, so do enjoy a swim.
  - context: A lost card can be frozen in the app under Cards. A replacement arrives within seven days and costs nothing.
    question: I lost my card, what do I do?
    good: Oh no, that sounds stressful. You can freeze the card in the app under Cards, and a replacement will arrive within seven days.
    bad: Oh no, that sounds stressful. You can freeze the card in the app, and a courier will bring a new one tomorrow.
  - context: Each passenger may take one cabin bag of up to 8 kg. Checked bags cost 35 euros each.
    question: How heavy can my hand luggage be?
    good: Happy to help! You're welcome to bring one cabin bag of up to 8 kg. Have a wonderful trip!
    bad: Happy to help! You're welcome to bring two cabin bags of up to 8 kg. Have a wonderful trip!
  - context: The Team plan includes ten seats and priority support. Extra seats cost $6 a month.
    question: How many people can use the Team plan?
    good: Great news, the Team plan comes with ten seats, and extra seats are just $6 a month.
    bad: Great news, the Team plan comes with ten seats and a dedicated account manager.
  - context: Books are lent for three weeks. A loan can be renewed twice online unless another reader has reserved the book.
    question: Can I keep my book longer?
    good: Of course! Feel free to renew the loan online, up to twice, unless another reader has reserved the book.
    bad: Of course! Feel free to renew the loan as often as you like.
  - context: The warranty covers manufacturing defects for two years. Water damage is not covered.
    question: My phone fell in the sink. Is that covered?
    good: I'm really sorry to hear about your phone. I'm afraid the warranty doesn't cover water damage.
    bad: I'm really sorry to hear about your phone. Luckily, the warranty covers water damage.
  - context: Appointments can be cancelled free of charge up to 24 hours in advance. Later cancellations cost $40.
    question: What if I need to cancel?
    good: No worries at all, you can cancel for free up to 24 hours in advance. Take care!
    bad: No worries at all, you can cancel for free at any time. Take care!
  - context: To reset the router, hold the button on the back for ten seconds. The light turns green when it is ready.
    question: How do I reset my router?
    good: Let's get that sorted for you. Simply hold the button on the back for ten seconds, and the light will turn green when it is ready.
    bad: Let's get that sorted for you. Simply hold the button on the back for ten seconds, then type in the PIN from your contract.
  - context: Memberships can be paused for up to three months a year. A pause must be requested at the front desk.
    question: I'm going abroad. Can I pause my membership?
    good: How exciting! Just ask at the front desk, and we'll gladly pause your membership for up to three months.
    bad: How exciting! Just send us an email, and we'll gladly pause your membership for up to six months.
  - context: All our breads contain gluten. The almond cake and the macarons are gluten-free.
    question: Do you have anything without gluten?
    good: Thanks so much for asking. You'll be pleased to know that the almond cake and the macarons are gluten-free.
    bad: Thanks so much for asking. You'll be pleased to know that the almond cake and the rye bread are gluten-free.
  - context: Meter readings are due by the 5th of each month. They can be entered on the website or given by phone.
    question: When do I send my meter reading?
    good: Kindly enter your reading on the website by the 5th of each month. We appreciate your help!
    bad: Kindly enter your reading by the 5th of each month, or we will have to charge a late fee. We appreciate your help!
  - context: Dogs of up to 10 kg may stay in ground-floor rooms for 15 pounds a night. Cats are not allowed.
    question: May I bring my dog?
    good: We'd love to meet your dog! Dogs of up to 10 kg can stay in our ground-floor rooms for 15 pounds a night.
    bad: We'd love to meet your dog! Dogs of up to 10 kg can stay in our ground-floor rooms for free.
  - context: Deleted files stay in the Trash for 30 days. They can be restored with the Restore button.
    question: I deleted a file by mistake!
    good: Don't panic, it happens to all of us. Deleted files stay in the Trash for 30 days, so just click Restore.
    bad: Don't panic, it happens to all of us. I have already restored the file to your desktop.
  - context: Students get 20% off season tickets with a valid student card. The discount does not apply to single tickets.
    question: Is there a student discount?
    good: Yes indeed, I'm delighted to tell you that students get 20% off season tickets with a valid student card.
    bad: Yes indeed, I'm delighted to tell you that students get 20% off single tickets with a valid student card.
  - context: Claims are reviewed within ten working days. The decision is sent by post.
    question: When will I hear about my claim?
    good: Thank you for your patience, Mr Okafor. Claims are reviewed within ten working days, and you'll get the decision by post.
    bad: Thank you for your patience, Mr Okafor. Claims are reviewed within ten working days, and you'll get the decision by text message.
  - context: The museum is closed on Mondays. On other days it opens at 10 am. Entry is free on the first Sunday of the month.
    question: Can I come on Monday?
    good: Sadly, the museum is closed on Mondays. We hope to see you on another day!
    bad: Sadly, the museum is closed on Mondays and Tuesdays. We hope to see you on another day!
  - context: Rental cars must be returned with a full tank. Drivers must be at least 21 years old.
    question: Do I need to refuel?
    good: Just a friendly reminder to return the car with a full tank. Drive safely!
    bad: Just a friendly reminder to return the car washed and with a full tank. Drive safely!
  - context: Roaming within the EU is included in every plan. Outside the EU, data costs 2 euros per day.
    question: Will I pay extra inside the EU?
    good: Rest assured, roaming within the EU is included in your plan. Is there anything else I can do for you today?
    bad: Rest assured, roaming is included worldwide in your plan. Is there anything else I can do for you today?
  - context: Course certificates are issued after the final quiz is passed. They can be downloaded from the Profile page.
    question: I passed the final quiz. Where is my certificate?
    good: Congratulations, well done! Please head to the Profile page to download your certificate.
    bad: Congratulations, well done! A printed certificate is on its way to your home address.
  - context: The sofa is available in grey, green and navy. It is delivered in two boxes and needs assembly.
    question: What colours does the sofa come in?
    good: What a great choice! The sofa comes in grey, green and navy. Let me know which one you like best.
    bad: What a great choice! The sofa comes in grey, green and red. Let me know which one you like best.
  - context: Prescriptions can be collected two hours after they are ordered. Photo ID is required at collection.
    question: When can I collect my prescription?
    good: You can collect it two hours after ordering, and please remember to bring photo ID. Get well soon!
    bad: You can collect it two hours after ordering, and there's no need to bring any ID. Get well soon!
  - context: Tickets are not refundable, but they can be transferred to another person until the day before the concert.
    question: I can't come. Can I get my money back?
    good: I completely understand, and I wish I had better news. Tickets are not refundable, but you can transfer yours to another person until the day before the concert.
    bad: I completely understand, and I have good news. Tickets can be refunded until the day before the concert.
  - context: The API allows 100 requests a minute. Requests above the limit get status 429.
    question: Why am I getting 429?
    good: Good question, and sorry for the trouble! Requests above the limit of 100 a minute get status 429.
    bad: Good question, and sorry for the trouble! Status 429 means that your API key has expired.
  - context: Parking is free for guests in the garage on Mill Street. The garage has four charging points for electric cars.
    question: Where can I park?
    good: As our guest, you're most welcome to park for free in the garage on Mill Street. We look forward to seeing you.
    bad: As our guest, you're most welcome to park for free in the garage on King Street. We look forward to seeing you.
  - context: Meal boxes are delivered on Tuesdays and Fridays. A week can be skipped until Sunday midnight.
    question: Can I skip next week?
    good: Absolutely, that's no trouble at all. Just make sure to skip the week by Sunday midnight.
    bad: Absolutely, that's no trouble at all. You'll even get a free dessert when you come back.
  - context: Savings accounts pay 3.1% interest a year. Interest is paid monthly. There is no minimum balance.
    question: What is the interest rate?
    good: Hi Priya, thanks for getting in touch. Our savings accounts pay 3.1% a year and, happily, there is no minimum balance.
    bad: Hi Priya, thanks for getting in touch. Our savings accounts pay 3.7% a year and, happily, there is no minimum balance.
  - context: Bikes may be taken on regional trains outside rush hours. Folding bikes are allowed at all times.
    question: Can I take my folding bike?
    good: You certainly can, folding bikes are allowed at all times. Enjoy the ride!
    bad: You certainly can, but folding bikes need a reservation. Enjoy the ride!
  - context: Two-step verification is turned on under Settings, then Security. It works with an authenticator app.
    question: How do I make my account safer?
    good: It's great that you're thinking about this. I'd suggest turning on two-step verification under Settings, then Security.
    bad: It's great that you're thinking about this. I'd suggest turning on fingerprint login under Settings, then Privacy.
  - context: Repairs are reported through the tenant portal. Urgent repairs are attended within four hours.
    question: My heating is broken.
    good: I apologise for the inconvenience this is causing you. Please report it through the tenant portal; urgent repairs are attended within four hours.
    bad: I apologise for the inconvenience this is causing you. An engineer is on his way, and your rent will be reduced this month.
  - context: Loyalty points expire after 18 months. 100 points are worth one dollar.
    question: How much are my points worth?
    good: Thanks for being such a loyal customer! For your information, 100 points are worth one dollar.
    bad: Thanks for being such a loyal customer! 100 points are worth one dollar, and they never expire.
