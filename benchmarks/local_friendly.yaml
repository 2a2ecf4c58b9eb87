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
tuning:
  - context: The shop opens at 9 am and closes at 6 pm. It is closed on Sundays.
    question: What time do you close?
    good: We close at 6 pm, so do pop in before then if you can!
    bad: We close at 6 pm, and you can also use our night counter!
  - context: Gift wrapping costs $3 per item. A card is included.
    question: Do you wrap gifts?
    good: We'd be glad to! Gift wrapping is only $3 per item, and a card is included too.
    bad: We'd be glad to! Gift wrapping is $3 per item, and a ribbon and chocolates are included.
  - context: Passwords must have at least twelve characters. They are changed on the Account page.
    question: How do I change my password?
    good: That's an easy one. Please go to the Account page, and choose a password with at least twelve characters.
    bad: That's an easy one. Please go to the Account page, and choose a password with at least eight characters.
  - context: Refunds go to the original payment method. They take up to five working days.
    question: Where is my refund?
    good: I know waiting is frustrating, and I'm sorry. Refunds can take up to five working days, so please bear with us.
    bad: I know waiting is frustrating, and I'm sorry. Your refund was sent this morning, so please bear with us.
  - context: The ferry leaves every hour from Pier 4. The crossing takes 40 minutes.
    question: How often does the ferry go?
    good: Good morning, and welcome aboard! The ferry leaves every hour from Pier 4.
    bad: Good morning, and welcome aboard! The ferry leaves every half hour from Pier 4.
  - context: The blender jug is dishwasher safe. The base must be wiped with a dry cloth.
    question: Can it go in the dishwasher?
    good: The jug is dishwasher safe, you'll be glad to hear. Just be sure to wipe the base with a dry cloth.
    bad: The jug and the base are both dishwasher safe, you'll be glad to hear.
  - context: The free trial lasts 14 days. No credit card is needed to start it.
    question: Can I try it first?
    good: You bet! Our free trial lasts 14 days and, best of all, you don't need a credit card.
    bad: You bet! Our free trial lasts 14 days and, best of all, it includes a training session.
  - context: Seats can be chosen during online check-in, which opens 48 hours before departure.
    question: How do I pick my seat?
    good: It would be my pleasure to explain. You are free to choose your seat during online check-in. Safe travels!
    bad: It would be my pleasure to explain. I have reserved a window seat for you. Safe travels!
  - context: We do not offer phone support. Support is by chat, from Monday to Friday.
    question: Can I call you?
    good: Regrettably, we don't offer phone support, but we'd be happy to chat with you from Monday to Friday.
    bad: Certainly, we'd be happy to take your call from Monday to Friday.
  - context: Breakfast is served from 6:30 to 10 in the garden room. It is included in the room price.
    question: Is breakfast included?
    good: Yes, I'm pleased to confirm that breakfast is included in the room price. We can't wait to welcome you!
    bad: Yes, I'm pleased to confirm that breakfast and dinner are included in the room price.
  - context: An address can be changed until the order is packed. Changes are made under My Orders.
    question: I typed the wrong address.
    good: Not to worry, these things happen. You can change the address under My Orders until the order is packed.
    bad: Not to worry, these things happen. You can change the address by calling the driver.
  - context: The printer uses cartridge model 305. Cartridges are sold in packs of two.
    question: Which cartridge do I need?
    good: Thanks for checking with us first. You'll want cartridge model 305. I hope that clears things up!
    bad: Thanks for checking with us first. You'll want cartridge model 350. I hope that clears things up!
  - context: Children under five travel free. Children from five to fifteen pay half fare.
    question: Do I pay for my toddler?
    good: Good news for you, children under five travel free. Have a lovely day out together!
    bad: Good news for you, children under five travel free and get a colouring book.
  - context: International transfers cost 5 euros. They arrive within three days.
    question: How much is a transfer abroad?
    good: Hello Tom, I hope you're doing well. Just so you know, international transfers cost 5 euros.
    bad: Hello Tom, I hope you're doing well. Just so you know, international transfers are free on weekends.
  - context: The tent sleeps three people and weighs 2.4 kg. Pegs are included.
    question: How big is the tent?
    good: Excellent pick! It sleeps three people and weighs just 2.4 kg. Happy camping!
    bad: Excellent pick! It sleeps three people and is fully waterproof. Happy camping!
  - context: Damaged items are replaced free of charge. A photo of the damage is required.
    question: My vase arrived broken.
    good: Oh dear, I'm so sorry that happened. If you could kindly send a photo of the damage, we will replace it free of charge.
    bad: Oh dear, I'm so sorry that happened. We will replace it free of charge and add a voucher for your trouble.
  - context: The newsletter is sent weekly. Every newsletter has an unsubscribe link at the bottom.
    question: Stop emailing me.
    good: Understood, and my sincere apologies for the bother. Please click the unsubscribe link at the bottom of any newsletter.
    bad: Understood, and my sincere apologies for the bother. I have removed you from the list.
  - context: Yoga classes take place on Wednesday evenings. Mats are provided.
    question: Should I bring a mat?
    good: No need to worry, mats are provided. See you there!
    bad: No need to worry, mats and towels are provided. See you there!
  - context: Data can be exported as CSV or JSON from the Reports tab.
    question: Can I export my data?
    good: Sure thing, go ahead and export your data as CSV or JSON from the Reports tab. Don't hesitate to reach out if you get stuck.
    bad: Sure thing, go ahead and export your data as PDF from the Reports tab. Don't hesitate to reach out if you get stuck.
  - context: Tables for more than six guests must be booked by phone. Smaller tables can be booked online.
    question: Can I book for four people online?
    good: Wonderful, we would be delighted to have you. Smaller tables can easily be booked online.
    bad: Wonderful, we would be delighted to have you. Online bookings need a deposit.
  - context: The contract runs for twelve months. Notice must be given one month before it ends.
    question: I want to leave.
    good: We're sad to see you go! Please keep in mind that notice must be given one month before the contract ends.
    bad: We're sad to see you go! Please keep in mind that there is a cancellation fee.
  - context: The battery lasts up to 20 hours. A full charge takes two hours.
    question: How long does the battery last?
    good: I'm glad you asked! The battery lasts up to 20 hours, which is really handy.
    bad: I'm glad you asked! The battery lasts up to 20 hours, and it charges wirelessly.
  - context: Bins are emptied on Thursdays. They must be outside by 7 am.
    question: When is my bin collected?
    good: Many thanks for your message. Bins are emptied on Thursdays, and we'd be grateful if you could have yours outside by 7 am.
    bad: Many thanks for your message. Bins are emptied on Fridays, and we'd be grateful if you could have yours outside by 7 am.
  - context: Orders can be collected from any store. Customers get an email when the order is ready.
    question: Can I pick it up myself?
    good: By all means! You can collect your order from any store, and we'll email you as soon as it's ready.
    bad: By all means! You can collect your order from any post office, and we'll email you when it's ready.
  - context: Vouchers are valid for one year. They cannot be exchanged for cash.
    question: Can I cash in my voucher?
    good: I hate to disappoint you, but vouchers can't be exchanged for cash. Thank you for understanding.
    bad: I'm happy to say that vouchers can be exchanged for cash. Thank you for asking.
  - context: The outage was caused by a faulty cable. Service is expected to return by 3 pm.
    question: Why is my internet down?
    good: We truly apologise, and we appreciate your patience. A faulty cable caused the outage, and we expect service to return by 3 pm.
    bad: We truly apologise, and we appreciate your patience. A storm caused the outage, and we expect service to return by 3 pm.
  - context: Shoes come in sizes 36 to 47. Half sizes are not available.
    question: Do you have size 46?
    good: You're in luck, our shoes come in sizes 36 to 47. Happy shopping, and thanks for choosing us!
    bad: You're in luck, our shoes come in sizes 36 to 47, with half sizes too.
  - context: Eye tests take 30 minutes and cost 25 pounds. They are free for people over 60.
    question: I'm 67. What does an eye test cost?
    good: Thankfully, eye tests are free for people over 60. Give us a shout if you need anything else.
    bad: Thankfully, eye tests and glasses are free for people over 60.
  - context: The update is installed from the System menu. The device restarts afterwards.
    question: How do I update?
    good: I can certainly help with that. All you need to do is install the update from the System menu. Fingers crossed!
    bad: I can certainly help with that. All you need to do is install the update from a USB stick.
  - context: Luggage can be stored at reception after check-out at no cost.
    question: Can I leave my bags?
    good: Naturally, it's no bother. You may store your luggage at reception at no cost. Enjoy the rest of your stay.
    bad: Naturally, it's no bother. We will send your luggage to the airport at no cost.
