"""Reformats SQL."""

import random

import sqlparse
from inputs import words

QUERY = """select a.{0}_id, count(*) as n, case when b.{1}_size > 10 then 'big' else 'small' end from {2}s a
    left join {3}s b on a.id = b.parent and b.kind in (1, 2, 3) where a.{0}_id not in (select id from {1}s where old)
    group by 1, 3 having count(*) > 2 order by n desc limit 20; -- {2}"""
generator = random.Random(1)
for _ in range(150):
    print(sqlparse.format(QUERY.format(*words(generator, 4)), reindent=True, keyword_case="upper"))
