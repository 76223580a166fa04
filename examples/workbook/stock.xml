<?xml version="1.0" encoding="UTF-8"?>
<stock>
  <item sku="00420"><name>Olive oil, 5 l</name><store>Porto</store><count>12</count></item>
  <item sku="00421"><name>Sea salt</name><store>Porto</store><count>3</count></item>
  <item sku="00420"><name>Olive oil, 5 l</name><store>Faro</store><count>4</count></item>
  <item sku="00588"><name>Figs &amp; almonds</name><store>Faro</store><count>40</count></item>
</stock>
