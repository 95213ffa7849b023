"""Arrivals, forgetting, tool servers, prices, spending, voices, phones and passports."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "arrivals",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("began", sa.DateTime(), nullable=False),
        sa.Column(
            "stage", sa.Enum("gathering", "planning", "crossing", "crossed", name="stage", length=32), nullable=False
        ),
        sa.Column("paths", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=True),
        sa.Column("answers", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("question", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("planned", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("problem", sa.String(), nullable=True),
        sa.Column("copy_id", sa.String(), nullable=True),
        sa.Column("resident_id", sa.String(), nullable=True),
        sa.Column("after", sa.Integer(), nullable=False),
        sa.Column("landed", sa.Boolean(), nullable=False),
        sa.Column("verified", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "spending",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("resident_id", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("way_in", sa.String(), nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("input_tokens", sa.Integer(), nullable=False),
        sa.Column("output_tokens", sa.Integer(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.Column("unpriced_input", sa.Integer(), nullable=False),
        sa.Column("unpriced_output", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("day", "resident_id", "model", "way_in"),
    )
    op.create_index(
        "spending_by_resident",
        "spending",
        ["resident_id", "day", "calls", "input_tokens", "output_tokens", "cost", "unpriced_input", "unpriced_output"],
        unique=False,
    )
    op.create_table(
        "tool_servers",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("command", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("tools", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "erasures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("resident_id", sa.String(), nullable=False),
        sa.Column("conversation_id", sa.String(), nullable=False),
        sa.Column("message_id", sa.Integer(), nullable=True),
        sa.Column("exchange", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("attachments", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["resident_id"], ["residents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_erasures_resident_id"), "erasures", ["resident_id"], unique=False)
    op.create_table(
        "passports",
        sa.Column("resident_id", sa.String(), nullable=False),
        sa.Column("document", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["resident_id"], ["residents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("resident_id"),
    )
    op.create_table(
        "refusals",
        sa.Column("resident_id", sa.String(), nullable=False),
        sa.Column("source_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["resident_id"], ["residents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("resident_id", "source_id"),
    )
    op.create_table(
        "tidings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("resident_id", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("exchange", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["resident_id"], ["residents.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_tidings_resident_id"), "tidings", ["resident_id"], unique=False)
    op.add_column("conversations", sa.Column("forgotten", sa.Boolean(), server_default=sa.text("0"), nullable=False))
    op.create_index("ix_conversations_kind", "conversations", ["resident_id", "kind"], unique=False)
    op.add_column("devices", sa.Column("phone", sa.Boolean(), server_default=sa.text("0"), nullable=False))
    op.add_column("messages", sa.Column("origin_id", sa.String(), nullable=True))
    op.create_index(
        "ix_messages_origin", "messages", ["origin_id"], unique=False, sqlite_where=sa.text("origin_id IS NOT NULL")
    )
    op.create_index(
        "ix_messages_source", "messages", ["source_id"], unique=False, sqlite_where=sa.text("source_id IS NOT NULL")
    )
    op.add_column("models", sa.Column("thinks_unmarked", sa.Boolean(), nullable=True))
    op.add_column("models", sa.Column("input_price", sa.Double(), nullable=True))
    op.add_column("models", sa.Column("output_price", sa.Double(), nullable=True))
    op.add_column(
        "residents",
        sa.Column(
            "standing",
            sa.Enum("living", "retired", "arriving", "test-copy", name="standing", length=32),
            server_default="living",
            nullable=False,
        ),
    )
    op.add_column("residents", sa.Column("tools", sa.JSON(none_as_null=True), server_default="{}", nullable=False))
    op.add_column("residents", sa.Column("caps", sa.JSON(none_as_null=True), server_default="{}", nullable=False))
    op.add_column("residents", sa.Column("portrait", sa.String(), nullable=True))
    op.add_column("residents", sa.Column("voice", sa.String(), nullable=True))
    op.add_column("residents", sa.Column("copy_of", sa.String(), nullable=True))
    op.execute(
        """INSERT INTO spending
        SELECT date(time), coalesce(calls.resident_id, ''), model, coalesce(turns.way_in, purpose), count(*),
            sum(input_tokens), sum(output_tokens), 0, sum(input_tokens), sum(output_tokens)
        FROM calls LEFT JOIN turns ON turns.id = turn_id GROUP BY 1, 2, 3, 4"""
    )
