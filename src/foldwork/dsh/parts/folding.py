from foldwork.dsh.part import Part


class FoldingPart(Part):
    pass
