"""Fail unless a JUnit report shows that the Spark tests ran."""

import re
import sys
from xml.etree import ElementTree

ran = 0
for case in ElementTree.parse(sys.argv[1]).iter("testcase"):
    name, skipped = f"{case.get('classname')}.{case.get('name')}", case.find("skipped")
    if skipped is None:
        ran += "spark" in name.lower()
    elif re.search("pyspark|java", f"{skipped.get('message')} {skipped.text}", re.IGNORECASE):
        sys.exit(f"Spark was skipped in {name}: {skipped.get('message')}")
if not ran:
    sys.exit("No Spark test ran.")
print(f"{ran} Spark tests ran.")
