# Short texts that a model wrote and labelled. Each label has two texts in each of Korean, Chinese,
# Japanese and Russian. The first four texts of a label are for tuning, and the rest are held out.
What is the customer's message about?:
  billing:
    - 이번 달 카드에서 요금이 두 번 빠져나갔어요.
    - 发票上的金额和我订的套餐对不上。
    - 解約したのに今月も引き落とされています。
    - С меня списали больше, чем указано в тарифе.
    - 세금계산서를 회사 이름으로 다시 받을 수 있을까요?
    - 我想把付款方式换成另一张信用卡。
    - 請求書に見覚えのない手数料が載っています。
    - Где можно скачать квитанцию за прошлый месяц?
  shipping:
    - 주문한 지 일주일이 지났는데 아직 택배가 안 왔어요.
    - 我的包裹三天都停在中转站没动。
    - 届け先の住所を変更したいです。
    - Курьер так и не приехал, хотя обещал до обеда.
    - 제주도까지는 며칠이나 걸리나요?
    - 请问快递单号在哪里查？
    - 荷物を土曜日の午前中に受け取れますか。
    - Посылка числится вручённой, но я её не получал.
  returns:
    - 사이즈가 안 맞아서 돌려보내고 싶어요.
    - 这件衣服颜色不喜欢，可以退吗？
    - 開封した商品でも返品できますか。
    - Хочу сдать обратно кроссовки, они мне малы.
    - 선물 받은 건데 영수증 없이도 반품되나요?
    - 买错型号了，怎么寄回给你们？
    - イメージと違ったので送り返したいのですが。
    - Сколько дней у меня есть, чтобы отказаться от купленного товара?
  technical support:
    - 앱을 켜자마자 자꾸 꺼져요.
    - 登录的时候一直显示错误代码500。
    - アップデートしてから画面が真っ白のままです。
    - Не приходит письмо для сброса пароля.
    - 블루투스 연결이 몇 분마다 끊깁니다.
    - 上传文件时网页总是卡死。
    - プリンターがパソコンに認識されません。
    - После установки программа не запускается.
Which section of the newspaper does the text belong in?:
  sports:
    - 후반 추가 시간에 터진 결승골로 홈팀이 이겼다.
    - 她在百米决赛中打破了全国纪录。
    - 先発投手が九回を無失点に抑えた。
    - Хоккеисты вышли в финал после серии буллитов.
    - 대표팀 감독이 주장의 부상 소식을 전했다.
    - 卫冕冠军在第二轮就被淘汰出局。
    - 横綱が千秋楽で優勝を決めた。
    - Теннисистка взяла третий сет на тай-брейке.
  politics:
    - 야당은 총리 해임 건의안을 제출했다.
    - 两国外长就边境问题举行了会谈。
    - 首相は来月にも衆議院を解散する考えだ。
    - Парламент отклонил поправки к закону о выборах.
    - 시장 후보 세 명이 첫 토론회에서 맞붙었다.
    - 执政联盟在地方选举中失去多数席位。
    - 与党内で党首の交代を求める声が強まっている。
    - Президент отправил в отставку двух министров.
  business:
    - 반도체 회사의 분기 영업이익이 두 배로 늘었다.
    - 这家连锁超市宣布收购竞争对手。
    - 円安を受けて輸出企業の株価が上昇した。
    - Авиакомпания разместила облигации на пять лет.
    - 배달 스타트업이 내년 상장을 추진한다.
    - 汽车厂商因销量下滑裁员两千人。
    - 大手銀行二行が経営統合で合意した。
    - Выручка торговой сети выросла на двенадцать процентов.
  science:
    - 연구진이 심해에서 새로운 미생물을 발견했다.
    - 望远镜观测到一颗含有水蒸气的系外行星。
    - 常温に近い条件で超伝導を示す物質が報告された。
    - Генетики расшифровали ДНК древнего мамонта.
    - 수면 중 뇌가 노폐물을 씻어 내는 원리가 밝혀졌다.
    - 物理学家首次测得这种粒子的质量。
    - 小惑星の試料からアミノ酸が見つかった。
    - Химики получили катализатор, разлагающий пластик.
What is the tone of the review?:
  positive:
    - 방이 깨끗하고 직원분들도 친절했어요.
    - 味道很好，下次还会再来。
    - 軽くて使いやすく、買ってよかったです。
    - Отличный телефон, батарея держит два дня.
    - 기대 안 했는데 시간 가는 줄 몰랐네요.
    - 这个价格能买到这样的质量，值了。
    - 友人にも勧めたいと思います。
    - Пользуюсь полгода, ни разу не пожалел.
  negative:
    - 한 번 빨았더니 다 늘어났어요.
    - 等了一个小时，菜还是凉的。
    - 三日で壊れました。二度と買いません。
    - В номере грязно и всю ночь шумно.
    - 사진이랑 완전히 달라서 돈이 아깝습니다.
    - 客服态度敷衍，问题到现在也没解决。
    - 音がこもっていて期待外れでした。
    - Фильм затянут, ушли с середины.
Is the reply polite or rude?:
  polite:
    - 기다려 주셔서 감사합니다. 바로 확인해 드리겠습니다.
    - 麻烦您提供一下订单号，谢谢。
    - 恐れ入りますが、少々お待ちください。
    - Будьте добры, уточните номер заказа.
    - 번거로우시겠지만 다시 한번 시도해 주시겠어요?
    - 很抱歉给您带来不便，我们马上处理。
    - ご連絡いただき、誠にありがとうございます。
    - Благодарю за ожидание, сейчас всё проверю.
  rude:
    - 그것도 몰라? 알아서 해.
    - 别烦我，自己看说明书去。
    - うるさいな、何度も聞くなよ。
    - Читать научитесь, там всё написано.
    - 싫으면 사지 마세요. 귀찮게 하지 말고.
    - 你是不是傻，这么简单都不会。
    - そんなの知るか。勝手にしろ。
    - Отстаньте уже со своими глупыми вопросами.
# The English texts were written after the wording was chosen, so all of them are held out.
What is the English message about?:
  billing:
    - You took the money from my account twice.
    - Why is this month's invoice higher than usual?
    - I need a receipt with my company's name on it.
    - Can I switch to paying yearly?
    - There's a fee on my statement that I don't recognise.
    - My card expired, how do I update it?
  shipping:
    - My package has been stuck at the depot since Monday.
    - Can you deliver to a PO box?
    - The courier left it at the wrong house.
    - How fast can I get it to Dublin?
    - I never got a tracking number.
    - Could you send it to my office instead?
  returns:
    - The jacket is too big and I'd like to send it back.
    - Can I exchange a gift without the receipt?
    - I changed my mind about the lamp.
    - How long do I have to return headphones?
    - Where do I print the return label?
    - You sent the wrong colour, please take it back.
  technical support:
    - The app crashes as soon as I open it.
    - I can't log in since the update.
    - The screen keeps flickering.
    - Uploads fail with error 502.
    - My speaker won't pair with my phone.
    - The password reset link does nothing.
Which section of the English newspaper does the text belong in?:
  sports:
    - A header in stoppage time kept the visitors in the cup.
    - She broke the course record by almost a minute.
    - The coach will rest both pitchers on Sunday.
    - The champion lost in straight sets.
  politics:
    - The senate put off its vote on the bill.
    - Two ministers resigned after the no-confidence motion.
    - The mayor will run for a third term.
    - Coalition talks broke down overnight.
  business:
    - The retailer's quarterly profit fell by a fifth.
    - Two airlines agreed to merge.
    - The start-up raised 40 million from investors.
    - The carmaker will close a plant and cut 900 jobs.
  science:
    - Astronomers found water vapour on a distant planet.
    - A new enzyme breaks down plastic in days.
    - Fossils suggest that birds sang earlier than was thought.
    - Physicists measured the mass of the particle anew.
