% A small, invented town library. Written by a language model.

% title(Title, Author, Genre, Year, Pages, Branch)
title('Salt Lantern', 'Ada Quill', mystery, 1994, 312, harbour).
title('Ninth Tide', 'Ada Quill', mystery, 2001, 288, hillside).
title('Paper Orchard', 'Ada Quill', poetry, 2012, 96, harbour).
title('Iron Meadow', 'Tomas Brandt', history, 1978, 640, 'old town').
title('Amber Roads', 'Tomas Brandt', travel, 1985, 254, harbour).
title('Winter Ledger', 'Tomas Brandt', history, 2003, 512, hillside).
title('Glass Comet', 'Mina Okafor', fantasy, 2015, 430, 'old town').
title('Hollow Crown Road', 'Mina Okafor', fantasy, 2018, 466, harbour).
title('Small Thunder', 'Mina Okafor', poetry, 2009, 72, riverside).
title('Copper Finch', 'Mina Okafor', mystery, 2021, 301, riverside).
title('Quiet Engines', 'Ravi Menon', science, 2006, 358, hillside).
title('Counting Rain', 'Ravi Menon', science, 2019, 224, 'old town').
title('Blue Kitchen', 'Lucia Ferro', cookery, 1999, 180, riverside).
title('Lemon Coast', 'Lucia Ferro', travel, 2011, 206, harbour).
title('Bread Weather', 'Lucia Ferro', cookery, 2022, 240, hillside).
title('Fox Almanac', 'Ingrid Vale', fantasy, 1968, 198, 'old town').
title('Northern Post', 'Ingrid Vale', travel, 1973, 276, riverside).
title('Last Ferry', 'Kenji Mori', mystery, 2008, 335, harbour).
title('Moth Atlas', 'Kenji Mori', science, 2014, 402, 'old town').
title('Stone Letters', 'Kenji Mori', history, 2020, 388, harbour).

% writer(Author, Country)
writer('Ada Quill', ireland).
writer('Tomas Brandt', germany).
writer('Mina Okafor', nigeria).
writer('Ravi Menon', india).
writer('Lucia Ferro', italy).
writer('Ingrid Vale', norway).
writer('Kenji Mori', japan).

% borrowed(Reader, Title)
borrowed('Noor', 'Salt Lantern').
borrowed('Noor', 'Glass Comet').
borrowed('Noor', 'Last Ferry').
borrowed('Felix', 'Iron Meadow').
borrowed('Felix', 'Counting Rain').
borrowed('Greta', 'Blue Kitchen').
borrowed('Greta', 'Small Thunder').
borrowed('Omar', 'Ninth Tide').
borrowed('Priya', 'Lemon Coast').

book(Book) :- title(Book, _, _, _, _, _).
author(Author) :- writer(Author, _).
reader(Reader) :- borrowed(Reader, _).
branch(Branch) :- title(_, _, _, _, _, Branch).
wrote(Author, Book) :- title(Book, Author, _, _, _, _).
genre(Book, Genre) :- title(Book, _, Genre, _, _, _).
year(Book, Year) :- title(Book, _, _, Year, _, _).
pages(Book, Pages) :- title(Book, _, _, _, Pages, _).
kept_at(Book, Branch) :- title(Book, _, _, _, _, Branch).
from(Author, Country) :- writer(Author, Country).
on_loan(Book) :- borrowed(_, Book).
after(Book, Year) :- year(Book, Published), Published > Year.
before(Book, Year) :- year(Book, Published), Published < Year.
more_pages(Book, Limit) :- pages(Book, Pages), Pages > Limit.
fewer_pages(Book, Limit) :- pages(Book, Pages), Pages < Limit.

count(Thing, Goal, Count) :- findall(Thing, Goal, Found), sort(Found, Things), length(Things, Count).
longest(Book, Goal) :- aggregate_all(max(Pages, Goal), (Goal, pages(Book, Pages)), max(_, Goal)).
shortest(Book, Goal) :- aggregate_all(min(Pages, Goal), (Goal, pages(Book, Pages)), min(_, Goal)).
newest(Book, Goal) :- aggregate_all(max(Year, Goal), (Goal, year(Book, Year)), max(_, Goal)).
oldest(Book, Goal) :- aggregate_all(min(Year, Goal), (Goal, year(Book, Year)), min(_, Goal)).
