---
security_fixes:
  - >-
    distribute role - where several contexts lead to one cluster, a grant is checked with the credentials of the contexts
    that it names, so a source cannot borrow another's issuer. Removals use any credential that is allowed to make them.
  - >-
    distribute role - the implicit localhost keeps its tokens between runs, and ``state: absent`` revokes them.
  - >-
    distribute role - an invalid ``login`` export no longer keeps the tokens of dropped exports valid. Where an invalid
    item may refer to a dropped export, the error names that export.
