/* Inserts, indexes, joins and groups as many rows as the table `size` says. */
create table sale(id integer primary key, customer integer, item text, price real);
with recursive counter(n) as (select 1 union all select n + 1 from counter, size where n < rows)
insert into sale
select n, n * 7919 % 10007, printf('item%d', n * 104729 % 997), n * 31 % 1000 / 10.0 from counter;
create index by_customer on sale(customer);
select item, count(*), sum(price) from sale group by item order by 3 desc, 1 limit 5;
select count(*) from sale a join sale b on b.id = a.customer where a.item like '%7%' and b.price > a.price;
update sale set price = price + 1 where customer % 3 = 0;
select sum(price) from sale where customer between 100 and 5000;
