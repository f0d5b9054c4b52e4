"""What lies between an eyeball and its lids: a tear line, a caruncle and the lids' soft shadow.

`lids` copies the skin round a socket, and `own` whatever trim the rig came with. `margin` finds
where that skin meets the new eyeball, `sheets` lays the three parts along it, and `follow` makes
them one object that moves as the skin does, with the materials of `looks`.
"""
