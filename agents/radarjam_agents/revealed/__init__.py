"""What the revealed-preference tools share: checked data, and linear programmes."""
